"""Inside a pid or time namespace, results are right or refused with the cause."""

import json
import os
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.root

CALLS = "syscalls:sys_enter_getppid"
OWN_PROC, OUTER_PROC = ("-pf", "--mount-proc"), ("-pf",)
CALLER = (sys.executable, "-c", "import os\nfor _ in range(100): os.getppid()")


def inside(pcollect, namespaces, *args, status=0):
    done = subprocess.run(["unshare", *namespaces, pcollect.program, *map(str, args)],
                          cwd=pcollect.directory, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stderr


def samples(pcollect):
    lines = pcollect.run("report", "--samples", "--json").stdout.splitlines()
    return [row for row in map(json.loads, lines) if "pid" in row]


@pytest.mark.parametrize("spec, field", [(CALLS, "common_pid"), ("sched:sched_switch", "next_pid")])
def test_a_filter_on_the_hosts_pids_is_refused(pcollect, spec, field):
    assert "pid namespace" in inside(pcollect, OWN_PROC, "stat", "-a", "-e", spec, "--filter",
                                     f"{field} == 2", "--", "true", status=1)


def test_filters_that_mean_the_same_inside_count(pcollect):
    inside(pcollect, OUTER_PROC, "stat", "-o", "counts.jsonl", "-e", CALLS, "--filter",
           "common_pid != 0", "-e", "syscalls:sys_enter_getpgid", "--filter", "pid == 1", "--",
           *CALLER[:2], CALLER[2] + "\nos.getpgid(1)")
    assert [(row["value"], row["status"]) for row in pcollect.rows()] == [(100, "ok"), (1, "ok")]


@pytest.mark.parametrize("args", [("stat", "-p", 1), ("stat", "-t", 1), ("record", "-a")])
def test_tasks_are_not_looked_up_in_another_namespaces_proc(pcollect, args):
    args = (*args, "-e", "faults", "--", "true")
    assert "/proc does not show" in inside(pcollect, OUTER_PROC, *args, status=1)
    inside(pcollect, OWN_PROC, *args)


def test_outside_tasks_pass_for_no_other(pcollect):
    for name in "started", "done":
        os.mkfifo(pcollect.directory / name)
    script = "cat started; exec sh -c 'kill -0 1; echo >done'"
    with subprocess.Popen(["sh", "-c", script], cwd=pcollect.directory):
        inside(pcollect, OWN_PROC, "record", "-a", "-e", "syscalls:sys_enter_kill", "--",
               "sh", "-c", "echo >started; cat done; kill -0 1")
    seen = {(row["pid"], row["comm"]) for row in samples(pcollect)}
    assert {comm for pid, comm in seen if pid == 0} == {"[idle/outside]"}
    assert {comm for pid, comm in seen if pid > 0} == {"sh"}


@pytest.mark.skipif(not os.path.exists("/proc/self/ns/time"), reason="needs time namespaces")
def test_sample_times_are_right_in_a_time_namespace(pcollect):
    before = time.time()
    inside(pcollect, ("-Tf", "--monotonic", "86400"), "record", "-e", CALLS, "-o", "perf.data",
           "-o", "live.jsonl", "--", *CALLER)
    after = time.time()
    for rows in samples(pcollect), pcollect.rows("live.jsonl"):
        assert len(rows) == 100 and all(before < row["time"] < after for row in rows)
        assert all(row["comm"].startswith("python") for row in rows)
