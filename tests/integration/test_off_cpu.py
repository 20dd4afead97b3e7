"""Waits, weighted by their length. Each is held against the program's own clock."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from recording_support import samples, summary
from viewing import folded, json_lines

NO_CPU = "[waiting for a CPU]"
SECOND = 10**9


@pytest.fixture
def waiter(build, pcollect):
    """Its name tells it from those of tests that run at the same time."""
    return Path(shutil.copy(build / "tests/waiter", pcollect.directory / f"waiter{os.getpid()}"))


def record(pcollect, *args):
    """How long the program's work took, and for how much of that it ran."""
    return map(int, pcollect.run("record", "--off-cpu", *args).stdout.split())


def under(stacks, *frames):
    return sum(ns for stack, ns in stacks.items() if ";".join(frames) in ";".join(stack))


def asleep(waiter):
    process = subprocess.Popen([waiter, "input"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    while Path(f"/proc/{process.pid}/stat").read_text().split()[2] != "S":
        time.sleep(.01)
    return process


@pytest.mark.parametrize("flags", [(), ("--call-graph", "dwarf"), ("-a",), ("-e", "off-cpu")])
def test_a_sleep_has_its_length_under_its_own_stack(pcollect, waiter, flags):
    took, ran = record(pcollect, *flags, "--", waiter, "sleep", 400)
    stacks = folded(pcollect, "-e", "off-cpu", "--comm", waiter.name)
    # It can also be preempted as it reads its clocks.
    waited = under(stacks, "main", "roomy", "nap") + under(stacks, "main", "now")
    assert waited == pytest.approx(took - ran, rel=.02)
    assert under(stacks, "main", "roomy", "nap") > .98 * 400e6
    assert not any("[truncated]" in stack for stack in stacks if "nap" in stack)


def test_a_wait_that_ends_on_another_cpu(pcollect, waiter):
    took, ran = record(pcollect, "--", waiter, "hop", 200)
    assert under(folded(pcollect, "-e", "off-cpu"), "main") == pytest.approx(took - ran, rel=.1)
    naps = [s for s in samples(pcollect, "perf.data", "-e", "off-cpu")
            if "nap" in s["stack"] and s["symbol"] != NO_CPU]
    assert sum("nap" in s["stack"] and s["symbol"] == NO_CPU for s in samples(pcollect)) >= 150
    assert 190 <= len(naps) <= 200  # a timer can fire before its thread has left the CPU


def test_waiting_for_a_cpu_is_told_apart_and_all_adds_up_to_the_wall_clock(pcollect, waiter):
    took, ran = record(pcollect, "--", waiter, "compete", 200)
    waits = {s: ns for s, ns in folded(pcollect, "-e", "off-cpu").items() if "main" in s}
    preempted = sum(ns for stack, ns in waits.items() if stack[-1] == NO_CPU)
    assert preempted == pytest.approx(took - ran, rel=.1)
    assert under(folded(pcollect, "--wall-clock"), "main") == pytest.approx(took, rel=.1)
    assert {row["event"] for row in json_lines(pcollect, "--wall-clock")} == {"wall-clock"}


@pytest.mark.parametrize("flags", [(), ("-a",)])
def test_the_time_from_a_wake_up_until_a_cpu_is_free_is_no_sleep(pcollect, waiter, flags):
    took, ran = record(pcollect, *flags, "--", waiter, "defer", 100)
    naps = [s for s in samples(pcollect, "perf.data", "-e", "off-cpu", "--comm", waiter.name)
            if "nap" in s["stack"]]
    asleep_ns = sorted(s["period"] for s in naps if s["symbol"] != NO_CPU)
    assert asleep_ns[len(asleep_ns) // 2] == pytest.approx(SECOND / 1000, rel=.2)
    assert sum(s["symbol"] == NO_CPU for s in naps) >= 90
    assert sum(s["period"] for s in naps) == pytest.approx(took - ran, rel=.1)


def test_a_wall_clock_view_needs_waits(pcollect):
    pcollect.run("record", "--", "true")
    assert "record --off-cpu" in pcollect.run("report", "--wall-clock", status=2).stderr


def test_a_thread_that_sleeps_from_before_the_start_until_after_the_end(pcollect, waiter):
    with asleep(waiter) as process:
        began = time.monotonic_ns()
        pcollect.run("record", "--off-cpu", "-p", process.pid, "--duration", "1500ms")
        took = time.monotonic_ns() - began
    assert 1.49 * SECOND <= under(folded(pcollect, "-e", "off-cpu"), "await_input") <= took
    assert summary(pcollect)["gaps"] == []


def test_a_long_wait_is_delivered_while_it_lasts(pcollect, waiter):
    process = pcollect.start("record", "--off-cpu", "-o", "waits.jsonl", "--", waiter, "input",
                             stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    path = pcollect.directory / "waits.jsonl"
    deadline = time.monotonic() + 30
    while not path.exists() or not any(
            json.loads(line).get("period", 0) >= SECOND
            for line in path.read_text().split("\n")[:-1]):
        assert time.monotonic() < deadline
        time.sleep(.1)
    process.stdin.close()
    assert process.wait() == 0


def test_a_process_that_has_exited_waits_no_more(pcollect, waiter):
    record(pcollect, "-a", "--", "sh", "-c", f"{waiter} sleep 1; sleep .5")
    waits = folded(pcollect, "-e", "off-cpu", "--comm", waiter.name)
    assert 0 < sum(ns for stack, ns in waits.items() if "do_task_dead" not in stack)
    assert under(waits, "do_task_dead") == 0


def test_lost_switches_are_a_gap_and_make_up_no_time(pcollect, waiter):
    pcollect.run("record", "--off-cpu", "-m", "4", "-F", 1, "--", "sh", "-c",
                 f"kill -STOP $PPID; {waiter} hop 100 >took; kill -CONT $PPID; sleep .3")
    took = int((pcollect.directory / "took").read_text().split()[0])
    assert any("context switches were lost" in gap["reason"] for gap in summary(pcollect)["gaps"])
    assert under(folded(pcollect, "-e", "off-cpu"), "nap") < took


def test_the_config_of_a_recording_has_it_again(pcollect):
    pcollect.run("record", "--off-cpu", "--", "true")
    text = pcollect.run("report", "--config").stdout
    assert "off_cpu = yes" in text and "stack = fp" in text and "context-switches" not in text


def test_perf_sees_the_same_weights(pcollect, perf, waiter):
    record(pcollect, "--", waiter, "sleep", 50)
    lines = perf.run("script", "-i", "perf.data", "-G", "-F", "event,period").splitlines()
    assert (sum(int(line.split()[0]) for line in lines if "off-cpu" in line)
            == sum(folded(pcollect, "-e", "off-cpu").values()))


def test_a_kernel_thread_that_never_wakes_is_not_called_unknown(pcollect):
    pcollect.run("record", "-e", "off-cpu", "-a", "--duration", "50ms")
    stacks = folded(pcollect)
    assert any(stack[1:] == ("[already asleep]",) for stack in stacks)
    assert not any(stack[0].startswith("kworker") and stack[1:] == ("[unknown]",)
                   for stack in stacks)
