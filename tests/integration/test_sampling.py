"""Sampling on this kernel: exact counts, losses, targets, and samples as JSON Lines."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from tracing import strace

from recording_support import (WRITE, WRITES, Writer, counts, finish, header, samples, stall,
                               start_recorder, summary)

root = pytest.mark.root
CPUS = sorted(os.sched_getaffinity(0))


@root
@pytest.mark.parametrize("compress", ["zstd", "none"])
def test_each_write_of_a_command_its_threads_and_children_is_one_sample(pcollect, writer, compress):
    done = pcollect.run("record", *WRITES, "--compress", compress, "--",
                        writer, 20000, "t300", "f45")
    assert counts(pcollect) == (20345, 0)
    size = (pcollect.directory / "perf.data").stat().st_size
    unit = f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:.1f} MB"
    assert done.stderr == f"pcollect: 20,345 samples, none lost; wrote {unit} to perf.data\n"
    assert (size < 20345 * 20) == (compress == "zstd")


@root
def test_a_period_keeps_every_nth(pcollect, writer):
    pcollect.run("record", *WRITES, "--period", 10, "--", "taskset", "-c", CPUS[0], writer, 1000)
    assert [row["fields"]["count"] for row in samples(pcollect)] == list(range(10, 1001, 10))
    assert summary(pcollect)["events"][0]["period"] == 1000


@root
@pytest.mark.parametrize("resumes", [False, True], ids=["to the end", "for a time"])
def test_delivered_plus_lost_is_exact_with_a_tiny_ring_and_a_stalled_reader(pcollect, writer,
                                                                            resumes):
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", *WRITES, "-m", 1, "-p", running.pid)
    stall(pcollect, recorder)
    running.do(5000, "t2000", "f3000")
    if resumes:
        recorder.send_signal(signal.SIGCONT)
        running.do(700)
    said = finish(recorder)
    delivered, lost = counts(pcollect)
    assert lost > 9000 and delivered + lost == (10700 if resumes else 10000)
    assert f"{delivered:,} samples, {lost:,} lost" in said and "ring_size" in said


@root
def test_each_event_in_a_shared_ring_has_its_own_losses(pcollect, writer):
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", *WRITES, "-e", WRITE, "--filter",
                              "fd == 77 && count > 900", "-m", 1, "-p", running.pid)
    stall(pcollect, recorder)
    running.do(1000)
    finish(recorder)
    assert [e["samples"] + e["lost"] for e in summary(pcollect)["events"]] == [1000, 100]


@root
@pytest.mark.parametrize("target, expected", [("-p", 123), ("-t", 100), ("-a", 100)])
def test_a_running_process_is_sampled_with_its_name_and_maps(pcollect, writer, target, expected):
    running = Writer(pcollect, writer)
    flags = [*WRITES, target, running.pid]
    if target == "-a":
        flags = ["-e", WRITE, "--filter", f"fd == 77 && common_pid == {running.pid}", "-a"]
    recorder = start_recorder(pcollect, "record", "-g", *flags)
    running.do(100, "t20", "f3")
    finish(recorder)
    rows = samples(pcollect)
    assert len(rows) == expected
    assert all(row["comm"] == "writer" and "outer_loop" in row["stack"] for row in rows)


@root
@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_maps_made_on_a_cpu_that_is_not_sampled_are_known(pcollect, writer):
    pcollect.run("record", *WRITES, "-g", "-C", CPUS[1], "--set", "group record.target=command",
                 "--", writer, f"c{CPUS[0]}", 50, f"c{CPUS[1]}", 7,
                 preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:1]))
    assert [(row["cpu"], "outer_loop" in row["stack"]) for row in samples(pcollect)] \
        == [(CPUS[1], True)] * 7


@root
@pytest.mark.parametrize("path", ["perf.data", "samples.jsonl"])
def test_our_own_writes_do_not_feed_back(pcollect, writer, path):
    """The output is flushed at least once before the second batch."""
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", "-a", "-e", WRITE, "--filter",
                              f'comm ~ "pcollect*" || common_pid == {running.pid}',
                              "-o", "perf.data", "-o", "samples.jsonl")
    running.do(10)
    pcollect.wait_for(lambda: pcollect.rows("samples.jsonl"))
    running.do(10)
    finish(recorder)
    rows = samples(pcollect) if path == "perf.data" else pcollect.rows(path)
    pids = Counter(row["pid"] for row in rows)
    assert (pids[running.pid], pids[recorder.pid]) == (22, 0)


@root
def test_json_lines_have_decoded_fields_in_time_order(pcollect, writer):
    odd = pcollect.directory / 'a"b\\c\x1b'
    shutil.copy(writer, odd)
    before = time.time()
    moves = [order for cpu in (CPUS * 3)[:5] for order in (f"c{cpu}", 2)]
    pcollect.run("record", "-e", "sched:sched_process_exec", *WRITES, "-g",
                 "--set", "labels.rack=r1", "-o", "out.jsonl", "--", odd, *moves)
    first, *writes = pcollect.rows("out.jsonl")
    assert first["event"] == "sched:sched_process_exec"
    assert first["fields"] == {"filename": str(odd), "pid": first["pid"], "old_pid": first["pid"]}
    assert [row["fields"]["count"] for row in writes] == [1, 2] * 5
    assert [row["cpu"] for row in writes[::2]] == (CPUS * 3)[:5]
    for row in writes:
        assert (row["group"], row["comm"], row["labels"]) == ("record", odd.name, {"rack": "r1"})
        assert before < row["time"] < time.time() and row["stack"][0] == row["ip"]


@root
def test_json_lines_say_what_was_lost(pcollect, writer):
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", *WRITES, "-m", 1, "-p", running.pid,
                              "-o", "perf.data", "-o", "out.jsonl")
    stall(pcollect, recorder)
    running.do(1000)
    finish(recorder)
    rows = pcollect.rows("out.jsonl")
    assert {row["event"] for row in rows} == {WRITE} and len(rows) < 500
    assert sum(row.get("lost", 1) for row in rows) == 1000


@root
def test_a_leader_samples_its_group(pcollect, writer):
    """Each thread's events count on their own, and must still add up."""
    pcollect.write("s.ini", f"""
        [group g]
        events = {{tenth, late}}:S
        period = 10
        [event tenth]
        spec = {WRITE}
        filter = fd == 77
        [event late]
        spec = {WRITE}
        filter = fd == 77 && count > 45
        """)
    running = Writer(pcollect, writer)
    running.do(f"c{CPUS[0]}")
    inherits = tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 12)
    target = f"group g.target={'pid' if inherits else 'tid'}:{running.pid}"
    recorder = start_recorder(pcollect, "-c", "s.ini", "--set", target)
    running.do(100, "t100", "f100", 100)
    finish(recorder)
    tenth, late = summary(pcollect)["events"]
    rounds = 4 if inherits else 2
    assert (tenth["samples"], tenth["period"]) == (10 * rounds, 100 * rounds)
    assert late["leader"] == "tenth" and 54 * rounds <= late["period"] <= 55 * rounds


@root
def test_groups_sample_and_count_side_by_side_into_their_own_outputs(pcollect, writer):
    pcollect.write("all.ini", f"""
        [event any]
        spec = {WRITE}
        filter = fd == 77
        [event large]
        spec = {WRITE}
        filter = fd == 77 && count > 90
        [group every]
        events = any
        period = 1
        [group some]
        events = large
        period = 1
        stack = fp
        [group total]
        events = any
        [output one]
        format = perf
        path = every.data
        groups = every
        [output both]
        format = perf
        path = both.data
        [output text]
        path = mixed.jsonl
        groups = some, total
        """)
    pcollect.run("-c", "all.ini", "--", writer, 100)
    assert counts(pcollect, "every.data") == (100, 0)
    both = summary(pcollect, "both.data")["events"]
    assert [(e["group"], e["name"], e["samples"]) for e in both] \
        == [("every", "any", 100), ("some", "large", 10)]
    rows = pcollect.rows("mixed.jsonl")
    assert Counter((row["group"], row.get("value")) for row in rows) \
        == {("some", None): 10, ("total", 100): 1}


@root
def test_a_tracepoint_that_adds_nanoseconds_gives_one_sample_for_each_hit(pcollect, writer):
    pcollect.run("record", "-e", "sched:sched_stat_runtime", "--", writer, "f1", "f1")
    rows = samples(pcollect)
    assert rows and all(row["period"] == row["fields"]["runtime"] for row in rows)


@root
def test_a_uprobe_and_a_breakpoint_sample_every_hit(pcollect, writer):
    running = Writer(pcollect, writer)
    symbols = subprocess.run(["nm", writer], capture_output=True, text=True, check=True).stdout
    (offset,) = [int(line.split()[0], 16) for line in symbols.splitlines() if "outer_loop" in line]
    base = int(Path(f"/proc/{running.pid}/maps").read_text().split("-")[0], 16)
    recorder = start_recorder(pcollect, "record", "-t", running.pid, "-e",
                              f"uprobe:{writer}:inner_write,mem:{base + offset:#x}:x")
    running.do(10, 20)
    finish(recorder)
    assert Counter(row["symbol"] for row in samples(pcollect)) \
        == {"inner_write": 30, "outer_loop": 2}
    config = pcollect.run("report", "--config").stdout
    assert f"uprobe:{writer}:inner_write" in config and f"mem:{base + offset:#x}/8:x" in config


def test_without_events_it_samples_cycles_or_else_the_cpu_clock(pcollect, writer):
    pcollect.run("record", "--", writer, 300000)
    events = header(pcollect)["events"]
    assert {e["name"].split("@")[0].split(":")[0] for e in events} in ({"cycles"}, {"cpu-clock"})
    assert sum(event["samples"] for event in summary(pcollect)["events"]) > 0


def test_an_optional_event_that_is_missing_is_named(pcollect):
    done = pcollect.run("record", "--optional", "-e", "no_such_pmu/event=1/,cpu-clock", "true")
    assert "does not sample no_such_pmu/event=1/" in done.stderr
    assert len(summary(pcollect)["events"]) == 1


def test_a_rate_above_the_kernels_limit_is_lowered_and_recorded(pcollect):
    done = pcollect.run("record", "-e", "cpu-clock", "-F", 10**9, "--", "true")
    used = header(pcollect)["events"][0]["attr"]["sample_freq"]
    assert used < 10**9 and f"at {used} Hz" in done.stderr
    assert "perf_event_max_sample_rate" in done.stderr


@root
def test_rings_shrink_to_the_locked_memory_limit(pcollect):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (1 << 20, 1 << 20))

    done = subprocess.run(["setpriv", "--bounding-set", "-ipc_lock", pcollect.program, "record",
                           "-e", "page-faults", "--period", "1", "-m", "512M", "--", "true"],
                          cwd=pcollect.directory, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 0 and "to fit the limit on locked memory" in done.stderr, done.stderr
    assert counts(pcollect)[0] > 0


def test_check_plans_the_rings_of_another_machine(pcollect, machine):
    tree = machine("intel-server")
    plan = json.loads(pcollect.run("check", "--sysfs", tree, "--json", "-a", "-e", "cycles",
                                   "-F", 99, "-m", "1M").stdout)
    cpus = len(plan["events"][0]["cpus"])
    assert plan["locked_bytes"] == cpus * ((1 << 20) + resource.getpagesize())
    assert plan["descriptors"] == 3 * cpus


@root
def test_a_reload_adds_and_ends_events_within_one_recording(pcollect, writer):
    running = Writer(pcollect, writer)

    def configure(interval, *groups):
        start = f"[collect]\ninterval = {interval}\n[output o]\nformat = perf\n"
        pcollect.write("live.ini", start + "".join(
            f"[event {name}_writes]\nspec = {WRITE}\nfilter = fd == 77\n[group {name}]\n"
            f"period = 1\nevents = {name}_writes\ntarget = pid:{running.pid}\n"
            for name in groups))

    configure("1s", "kept", "ended")
    recorder = start_recorder(pcollect, "-c", "live.ini")
    running.do(100)
    configure("2s", "added", "kept")
    recorder.send_signal(signal.SIGHUP)
    assert "reloaded" in recorder.stderr.readline()
    running.do(20)
    finish(recorder)
    assert {e["group"]: e["samples"] for e in summary(pcollect)["events"]} \
        == {"kept": 120, "ended": 100, "added": 20}
    config = pcollect.run("report", "--config").stdout
    assert len(samples(pcollect, "perf.data", "-e", "added_writes")) == 20
    assert "[group added]" in config and "[group kept]" in config and "ended" not in config


@pytest.mark.skipif(int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2,
                    reason="needs perf_event_paranoid=2 or less")
@pytest.mark.parametrize("stack", ["fp", "dwarf"])
def test_a_user_without_privileges_gets_stacks(pcollect, build, stack):
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    subprocess.run([*drop, pcollect.program, "record", "--call-graph", stack, "--",
                    build / "tests/shares", "20"], cwd=pcollect.directory, check=True)
    assert any("main" in row["stack"] for row in samples(pcollect))


@pytest.mark.parametrize("rate, trackers", [("-F", 0), ("--period", 1)])
def test_a_profiled_command_inherits_no_more_than_its_event(pcollect, writer, rate, trackers):
    """Each fork pays for each. Only where every sample counts is there a tracker beside it."""
    calls = strace(pcollect.directory, "-v", "-e", "perf_event_open", pcollect.program, "record",
                   "-e", "page-faults:u", rate, "1000", "--", writer, "f1")
    exec_watch = 0 if os.geteuid() == 0 else 1  # root has it on whole CPUs instead
    assert calls.count(" inherit=1") == (1 + trackers + exec_watch) * os.cpu_count()


def test_a_profile_whose_first_event_is_missing_still_has_names(pcollect, build):
    pcollect.run("record", "--optional", "-e", "software/config=99/u,cpu-clock:u", "--",
                 build / "tests/shares", 20)
    assert "half" in {row["symbol"] for row in samples(pcollect)}


def test_a_profiles_losses_are_said_to_include_maps(pcollect):
    pcollect.run("record", "-e", "cpu-clock:u", "-m", 1, "--", "sh", "-c",
                 "kill -STOP $PPID; for i in $(seq 40); do /bin/true; done; kill -CONT $PPID")
    assert "may include maps and names" in pcollect.run("report").stderr
