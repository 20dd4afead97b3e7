"""Counts by thread, process and name from inherited events, which need no privilege."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2,
    reason="needs perf_event_paranoid=2")
with_exit_records = pytest.mark.skipif(
    (5, 13) <= tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) <= (6, 18),
    reason="Linux 5.13 to 6.18 do not report a task's count as it ends")

# Root gives up its capabilities, which is all that the kernel looks at.
DROP = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
OWN_FAULTS = 400  # more than starting a process or thread takes


@pytest.fixture
def actor(build):
    return build / "tests/actor"


def start(pcollect, *command):
    process = subprocess.Popen([*DROP, *map(str, command)], cwd=pcollect.directory)
    pcollect.started.append(process)
    return process


def start_stat(pcollect, *args):
    return start(pcollect, pcollect.program, "stat", "-e", "page-faults", "-o", "counts.jsonl",
                 *args)


def thousands(rows, key):
    """Each subject's work, without the few faults that any task has."""
    last = {row[key]: row["total"] for row in rows if key in row and row["total"] is not None}
    assert all(total % 1000 < OWN_FAULTS for total in last.values()), last
    return sorted(total // 1000 for total in last.values())


@with_exit_records
@pytest.mark.parametrize("key,truth", [("thread", [1, 2, 2, 2] + [5] * 20),
                                       ("process", [5] * 20 + [7])])
def test_each_task_of_a_command_gets_its_own_count(pcollect, actor, key, truth):
    steps = "work 1000 threads 3 2000 children 20 5000".split()
    assert start_stat(pcollect, "--per", key, "--", actor, *steps).wait() == 0
    rows = pcollect.rows()
    assert thousands(rows, key) == truth
    assert {(row["comm"], row["status"]) for row in rows} == {("actor", "ok")}


@pytest.mark.root
def test_the_counts_of_a_command_s_tasks_are_exact(pcollect, actor):
    steps = "work 10 threads 3 1000 children 50 7 name last".split()
    rows = pcollect.stat("--per", "thread", "-e", "syscalls:sys_enter_getppid", "--", actor, *steps)
    assert sorted(row["value"] for row in rows) == [7] * 50 + [10] + [1000] * 3
    assert {row["status"] for row in rows} == {"ok"}
    assert [row["value"] for row in rows if row["comm"] == "last"] == [10]


def start_waiting(pcollect, actor, steps):
    process = start(pcollect, actor, *f"name before touch ready await go {steps}".split())
    pcollect.wait_for((pcollect.directory / "ready").exists)
    return process


@with_exit_records
def test_later_threads_of_a_process_are_not_counted_for_the_first(pcollect, actor):
    process = start_waiting(pcollect, actor, "name after work 1000 threads 3 2000 touch done "
                                             "await end")
    collector = start_stat(pcollect, "-p", process.pid, "--per-thread", "--", actor,
                           *"touch go await done".split())
    assert collector.wait(timeout=60) == 0
    rows = pcollect.rows()
    assert thousands(rows, "thread") == [1, 2, 2, 2]
    assert {(row["comm"], row["status"]) for row in rows} == {("after", "ok")}


def test_a_single_thread_has_its_latest_name(pcollect, actor):
    process = start_waiting(pcollect, actor, "name after work 1000 touch done await end")
    collector = start_stat(pcollect, "-t", process.pid, "--per-thread", "--", actor,
                           *"touch go await done".split())
    assert collector.wait(timeout=60) == 0
    assert thousands(pcollect.rows(), "thread") == [1] and pcollect.rows()[0]["comm"] == "after"


def test_a_later_thread_that_lasts_has_its_own_intervals(pcollect, actor):
    steps = "thread name kid await work work 7000 touch done await end ; await end"
    process = start_waiting(pcollect, actor, steps)
    collector = start_stat(pcollect, "-p", process.pid, "--per-thread", "-I", "20")
    pcollect.wait_for(pcollect.rows)
    pcollect.write("go", "")

    def is_told_apart():
        return len([row for row in pcollect.rows() if row.get("comm") == "kid"]) > 20
    pcollect.wait_for(is_told_apart)
    pcollect.write("work", "")
    pcollect.wait_for((pcollect.directory / "done").exists)
    pcollect.write("end", "")
    assert collector.wait(timeout=60) == 0
    assert thousands(pcollect.rows(), "thread") == [0, 7]


@with_exit_records
def test_counts_that_span_a_rename_are_partial(pcollect, actor):
    steps = "child name kid work 2000 ; join work 1000".split()
    assert start_stat(pcollect, "--per", "comm", "--", actor, *steps).wait() == 0
    rows = {row["comm"]: row for row in pcollect.rows()}
    assert thousands(rows.values(), "comm") == [1, 2]
    assert (rows["actor"]["status"], rows["kid"]["status"]) == ("ok", "partial")
    assert "changed its name" in rows["kid"]["reason"]


def test_counting_by_cgroup_says_what_it_takes(pcollect):
    done = subprocess.run([*DROP, pcollect.program, "stat", "--per", "cgroup", "-e", "page-faults",
                           "--", "true"], capture_output=True, text=True)
    assert done.returncode == 1 and "CAP_PERFMON" in done.stderr
