"""duration_time, user_time and system_time."""

import os
import subprocess
import sys

import pytest
from pytest import approx

EVENTS = "duration_time,user_time,system_time"
TICK = 1e9 / os.sysconf("SC_CLK_TCK")
# Spins for that many seconds of CPU time, and prints its own account of them.
SPIN = """import os, resource, sys, time
while time.process_time() < float(sys.argv[1]): sum(range(10000))
print(*resource.getrusage(resource.RUSAGE_SELF)[:2], flush=True)
sys.stdin.read()
os._exit(0)"""


def totals(rows):
    return {row["event"]: row["total"] for row in rows if "event" in row}


@pytest.mark.parametrize("interval", [[], ["-I", "50"]])
def test_a_commands_times_are_its_own_and_its_childrens(pcollect, interval):
    done = pcollect.run("stat", "-e", EVENTS, "-o", "counts.jsonl", *interval, "--", "sh", "-c",
                        '"$0" -c "$1" 0.3; true', sys.executable, SPIN, input="")
    rows, (user, system) = pcollect.rows(), map(float, done.stdout.split())
    times = totals(rows)
    assert {(row["status"], row["unit"]) for row in rows} == {("ok", "ns")}
    assert times["user_time"] == approx(user * 1e9, abs=3 * TICK)
    assert times["system_time"] == approx(system * 1e9, abs=3 * TICK)
    assert times["duration_time"] >= 0.3e9
    # The time does not all turn up at the end.
    assert not interval or sum(row["value"] > 0 for row in rows if row["event"] == "user_time") > 2


def test_a_running_process_counts_from_the_start_of_the_run(pcollect):
    with subprocess.Popen([sys.executable, "-c", SPIN, "0.2"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as spun:
        spun.stdout.readline()
        times = totals(pcollect.stat("-e", EVENTS, "-p", spun.pid, "--duration", "50ms"))
    assert times["user_time"] + times["system_time"] <= 2 * TICK < times["duration_time"]


@pytest.mark.root
def test_the_system_has_times_for_each_cpu(pcollect):
    cpu = min(os.sched_getaffinity(0))
    rows = pcollect.stat("-C", cpu, "-A", "-e", "user_time,system_time", "--set",
                         "metric busy.expr=(user_time + system_time) / duration_time", "--",
                         "taskset", "-c", cpu, sys.executable, "-c", SPIN, "0.3", input="")
    assert {row["cpu"] for row in rows} == {cpu}
    assert sum(totals(rows).values()) > 0.2e9 and 0 < rows[-1]["value"] < 1.2


def test_cgroups_have_no_such_account(pcollect):
    assert "cpu-clock" in pcollect.run("check", "-G", "/", "-e", "user_time", status=1).stderr
