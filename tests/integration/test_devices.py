"""Counters that a plugin reads itself: wraps, resets, latches, gauges and absent instances."""

import json
import os
import signal
import struct
import subprocess
import time

import pytest

LAP = 1 << 32


@pytest.fixture(scope="module")
def released_soc(source, tmp_path_factory):
    """The mock as it would have been written for ABI 1.0."""
    plugin = tmp_path_factory.mktemp("soc") / "soc.so"
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{source}/tests/fixtures/abi-1.0", "-o", plugin,
                    source / "tests/programs/devices/soc_plugin.c"], check=True)
    return plugin


@pytest.fixture
def soc(build):
    return build / "tests/soc.so"


@pytest.fixture(params=["soc", "released_soc"])
def each_soc(request):
    return request.getfixturevalue(request.param)


def stat(pcollect, plugin, *args, duration="10ms"):
    return pcollect.stat("--plugin", plugin, "-a", "--duration", duration, *args)


def lost_laps(rows, pace):
    """The mock's counters follow the clock, so each row's time says what it must hold."""
    return round(sum(row["enabled_ns"] * pace - row["value"] for row in rows) / LAP)


def rows_around_a_stall(pcollect, plugin, spec, seconds):
    process = pcollect.start("stat", "--plugin", plugin, "-a", "-e", spec, "-I", "20ms",
                             "--format", "jsonl", "-o", "counts.jsonl")
    pcollect.wait_for(pcollect.rows)
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)
    process.terminate()
    process.wait()
    return pcollect.rows()


def test_a_steady_counter_is_exact_through_a_stall(pcollect, soc):
    rows = rows_around_a_stall(pcollect, soc, "ddr.cycles/ch=0/", 1.2)
    assert {row["status"] for row in rows} == {"ok"}
    assert max(row["value"] for row in rows) > LAP and lost_laps(rows, 4) == 0


def test_a_wrap_that_a_stall_may_have_hidden_is_marked(pcollect, each_soc):
    rows = rows_around_a_stall(pcollect, each_soc, "ddr.fast/ch=0/", 0.4)
    short = [row for row in rows if lost_laps([row], 12.8)]
    assert short and all("may have wrapped unseen" in row["reason"] for row in short)
    assert rows[-1]["total_status"] == "partial"


@pytest.mark.parametrize("interval", [[], ["-I", "1h"]])
def test_a_fast_counter_is_read_between_intervals(pcollect, each_soc, interval):
    for _ in range(10):  # a busy machine may hold pcollect up for a whole wrap
        (row,) = stat(pcollect, each_soc, "-e", "ddr.fast/ch=0/", *interval, duration="400ms")
        if row["status"] == "ok":
            break
    assert row["status"] == "ok" and row["value"] > LAP and lost_laps([row], 12.8) == 0


def test_a_fast_counter_is_read_between_scrapes(fleet, soc):
    for _ in range(10):
        agent = fleet.agent(f"[collect]\nplugins = {soc}\n[group main]\nevents = fast\n"
                            "[event fast]\nspec = ddr.fast/ch=0/\n"
                            "[output scrape]\nlisten = {port}\n")
        before = agent.scrape_with("pcollect_fast_total").sum("pcollect_fast_total")
        time.sleep(0.4)
        page = agent.scrape()
        if page.sum("pcollect_gaps_total") == 0:
            break
    assert page.sum("pcollect_gaps_total") == 0 and page.sum("pcollect_fast_total") - before > LAP


def test_latched_counters_have_exact_ratios(pcollect, soc):
    rows = stat(pcollect, soc, "-e", "ddr.reads,ddr.cycles", "--per", "pmu")
    values = {(row["event"], row["pmu"]): row["value"] for row in rows}
    for channel in range(4):
        reads, cycles = (values[name, f"ddr_{channel}"] for name in ("ddr.reads", "ddr.cycles"))
        assert 4 * reads == (channel + 1) * cycles > 0


def test_a_reset_is_not_a_wrap(pcollect, each_soc):
    process = pcollect.start("stat", "--plugin", each_soc, "-a", "-e", "ddr.reset/ch=0/", "-I",
                             "10ms", "--format", "jsonl", "-o", "counts.jsonl")
    pcollect.wait_for(lambda: len(pcollect.rows()) >= 6)
    process.terminate()
    process.wait()
    rows = pcollect.rows()
    assert all(row["value"] in range(100, 1000, 100) for row in rows)
    assert [row["reason"] for row in rows if row["status"] != "ok"] == ["its device was reset"]


def test_a_failed_read_between_intervals_loses_nothing(pcollect, soc):
    done = pcollect.run("stat", "--plugin", soc, "-a", "-e", "ddr.flaky/ch=0/", "--duration",
                        "300ms", "--format", "jsonl", "-o", "counts.jsonl")
    (row,) = pcollect.rows()
    assert "bus timeout" in done.stderr and row["status"] == "ok" and lost_laps([row], 4) == 0


def test_gauges_have_a_sign_and_temperatures_are_averaged(pcollect, each_soc):
    rows = stat(pcollect, each_soc, "-e", "ddr.temp,ddr.temp/ch=0/,ddr.queue", "--set",
                "plugin soc.cold=yes")
    assert [(row["value"], row["status"]) for row in rows] == [
        (-8.5, "ok"), (-10, "ok"), (-34, "ok")]


def test_an_absent_instance_spoils_only_its_own_series(pcollect, each_soc):
    absent = ["--optional", "--set", "plugin soc.absent=2"]
    rows = stat(pcollect, each_soc, "-e", "ddr.reads", "--per", "pmu", *absent)
    assert [(row["pmu"], row["status"], row.get("reason")) for row in rows] == [
        ("ddr_0", "ok", None), ("ddr_1", "unsupported", "channel 1 is powered off"),
        ("ddr_2", "ok", None), ("ddr_3", "ok", None)]
    assert [row["total_status"] for row in rows if row["status"] == "ok"] == ["ok"] * 3
    (row,) = stat(pcollect, each_soc, "-e", "ddr.queue", *absent)
    assert (row["value"], row["status"]) == (50 + 52 + 53, "partial")
    assert row["reason"] == "it lacks the share of PMU ddr_1: channel 1 is powered off"
    done = pcollect.run("stat", "--plugin", each_soc, "-a", "-e", "ddr.reads", *absent[1:], "true",
                        status=1)
    assert "channel 1 is powered off" in done.stderr


@pytest.mark.parametrize("cpu", [0, 1])
def test_an_instance_can_be_absent_on_one_of_its_cpus(pcollect, soc, cpu):
    if not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs CPUs 0 and 1")
    rows = stat(pcollect, soc, "-e", "ddr.bycpu/ch=0/", "--per", "cpu", "--optional", "--set",
                f"plugin soc.absent={cpu + 1}")
    assert {row["cpu"]: row["status"] for row in rows} == {cpu: "unsupported", 1 - cpu: "ok"}


def test_descriptions_reach_prometheus(pcollect, soc, released_soc):
    def help_lines(plugin):
        pcollect.run("stat", "--plugin", plugin, "-a", "-e", "ddr.reads,ddr.cycles", "--format",
                     "prometheus", "-o", "a.prom", "true")
        lines = (pcollect.directory / "a.prom").read_text().splitlines()
        return [line.split(" ", 3)[3] for line in lines if line.startswith("# HELP pcollect_ddr")]

    assert help_lines(soc) == ["Total of ddr.cycles. As Acme lists it",
                               r"Total of ddr.reads. Bursts read,\\x0awith a \\ and a \\xff"]
    assert help_lines(released_soc)[1] == "Total of ddr.reads. As Acme lists it"


@pytest.mark.parametrize("spec", ["page-faults:u", "page-faults/period=9/", "page-faults/percore/",
                                  "page-faults/call-graph=fp/"])
def test_a_plugin_cannot_resolve_what_would_be_dropped(pcollect, soc, spec):
    done = pcollect.run("stat", "--plugin", soc, "--set", f"plugin soc.alias={spec}", "-e",
                        "acme.alias", "true", status=2)
    assert "host->resolve takes no modifiers" in done.stderr


def test_sound_devices_pass_the_trial(pcollect, each_soc):
    report = json.loads(pcollect.run("check", "--json", "--plugin", each_soc).stdout)
    assert report["ok"] and "count together" in report["passed"]


@pytest.mark.parametrize("flaw, message", [
    ("wrapping-gauge", "only for a device's counter"),
    ("no-wrap", "PCOLLECT_EVENT_STEADY but no wrap_ns"),
    ("wrap-in-ms", "wrap_ns below 2 ms"),
    ("no-bits", "no counter_bits"),
    ("signed-counter", "only for a device's gauge"),
    ("averaged-counter", "but not PCOLLECT_EVENT_GAUGE"),
    ("too-fast", "ddr.fast: its counter is faster than its wrap_ns allows"),
    ("unsteady", "ddr.cycles: its counter does not keep the pace"),
    ("only-the-first", "read_latched gave no value for counter 2 of 4")])
def test_the_trial_names_each_flaw_of_a_device(pcollect, soc, flaw, message):
    done = pcollect.run("check", "--plugin", soc, status=2, env={**os.environ, "FLAW": flaw})
    assert message in done.stderr


# ---- The example of a memory controller ----

def channel(resets=0, reads=0, writes=0, cycles=0, celsius=0, powered=True):
    return struct.pack("=8I", powered, 0, resets, reads % LAP, writes % LAP, cycles % LAP,
                       int(celsius * 16) % 4096, 0)


def run_memc(pcollect, build, *args):
    """Channel 0 wraps, 1 is reset, 2 is off and 3 just counts."""
    (pcollect.directory / "registers").write_bytes(
        channel(0, -100, -1, -1000) + channel(7, 50, 50, 50) + channel(powered=False) + channel())
    (pcollect.directory / "later").write_bytes(
        channel(0, 200, 199, 3000, -12.5) + channel(8, 100, 150, 4000, 40.25)
        + channel(powered=False) + channel(0, 1000, 0, 4000, 47.25))
    rows = pcollect.stat("--plugin", build / "tests/memc.so", "--set",
                         "plugin memc.registers=registers", "-a", "--optional", "-e",
                         "memc.reads,memc.temperature", "-M", "memc", *args, "--",
                         "dd", "if=later", "of=registers", "conv=notrunc")
    return {(row.get("pmu"), row.get("event") or row["metric"]): (row["value"], row["status"])
            for row in rows}


def test_the_memory_controller_channel_by_channel(pcollect, build):
    got = run_memc(pcollect, build, "--per", "pmu")
    names = ["memc.reads", "memc.writes", "memc.cycles", "memc_utilization", "memc.temperature"]
    assert {name for _, name in got} == {*names, "memc_bandwidth"}
    assert [[got[f"memc_{index}", name] for name in names] for index in range(4)] == [
        [(300 * 64, "ok"), (200 * 64, "ok"), (4000, "ok"), (50, "ok"), (-12.5, "ok")],
        [(100 * 64, "partial"), (150 * 64, "partial"), (4000, "partial"), (25, "partial"),
         (40.25, "ok")],
        [(None, "unsupported")] * 5,
        [(1000 * 64, "ok"), (0, "ok"), (4000, "ok"), (100, "ok"), (47.25, "ok")]]


def steered(pcollect, *args, script):
    """Runs a script that can say `ask COMMAND`. The run starts paused."""
    for name in "ctl", "ack":
        os.mkfifo(pcollect.directory / name)
    ask = "ask() { echo $1 >ctl; head -c 5 ack >/dev/null; }; "
    return pcollect.stat(*args, "-a", "-D", "-1", "--control", "fifo:ctl,ack", "--", "sh", "-c",
                         ask + script)


def test_a_device_does_not_count_in_pauses(pcollect, build):
    for step, cycles in enumerate([-3000, -1000, 234, 5000, 6000, 9000]):
        (pcollect.directory / f"step{step}").write_bytes(
            channel(cycles=cycles, celsius=step) + 3 * channel(celsius=step))
    (pcollect.directory / "step0").rename(pcollect.directory / "registers")
    commands = enumerate(["enable", "disable", "enable", "disable", "ping"], 1)
    script = "; ".join(f"dd if=step{step} of=registers conv=notrunc; ask {command}"
                       for step, command in commands)
    rows = steered(pcollect, "--plugin", build / "tests/memc.so", "--set",
                   "plugin memc.registers=registers", "-e", "memc.cycles,memc.temperature",
                   script=script)
    assert [(row["value"], row["status"]) for row in rows] == [(1234 + 1000, "ok"), (5, "ok")]


def test_a_read_that_fails_as_a_pause_ends_is_a_gap(pcollect, soc):
    (row,) = steered(pcollect, "--plugin", soc, "-e", "ddr.flaky/ch=0/", "--set",
                     "plugin soc.fails_until=enabled", script="ask enable; : >enabled; sleep .2")
    assert row["status"] in ("partial", "not_counted") and "bus timeout" in row["reason"]


def test_the_memory_controller_as_a_whole(pcollect, build):
    got = run_memc(pcollect, build)
    assert got[None, "memc.reads"] == (1400 * 64, "partial")
    assert got[None, "memc.temperature"] == (25, "partial")
    pcollect.run("check", "--plugin", build / "tests/memc.so", "--set",
                 "plugin memc.registers=registers")
