"""Each kind of target on this kernel, with exact counts."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.root

GETPPID = "syscalls:sys_enter_getppid"
JSONL = ["--format", "jsonl", "-o", "counts.jsonl"]

# Two threads that wait for a byte each, then call getppid 10 and 200 times.
TWO_THREADS = """
import os, threading
def work(times):
    os.read(0, 1)
    for _ in range(times):
        os.getppid()
thread = threading.Thread(target=work, args=(200,))
thread.start()
print(thread.native_id, flush=True)
work(10)
thread.join()
"""

# Its clone does not return until the child has opened a FIFO.
BLOCKED_SPAWN = """
import os, sys
print(flush=True)
os.posix_spawnp("true", ["true"], os.environ,
                file_actions=[(os.POSIX_SPAWN_OPEN, 0, sys.argv[1], os.O_RDONLY, 0)])
"""


def spawn(*command):
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    return process, process.stdout.readline().strip()


def watch(pcollect, process, *flags):
    """Attaches, lets the process go, and returns its output once both have ended by themselves."""
    collector = pcollect.start("stat", "-e", GETPPID, "-I", "20", *JSONL, *flags)
    pcollect.wait_for(pcollect.rows)
    output, _ = process.communicate("go", timeout=60)
    assert collector.wait(timeout=60) == 0
    return output


@pytest.mark.parametrize("idle,pause_us", [(0, 100), (500, 300)])
def test_every_thread_is_counted_once_though_more_start_during_the_attach(
        pcollect, build, idle, pause_us):
    process, _ = spawn(build / "tests/thread_churn", str(idle), str(pause_us))
    calls = int(watch(pcollect, process, "-p", process.pid))
    last = pcollect.rows()[-1]
    assert (last["total"], last["status"]) == (calls, "ok")


@pytest.mark.parametrize("flags", ["", "--by __syscall_nr --aggregate user", "record"])
def test_a_thread_that_starts_others_just_as_the_run_begins_is_counted(pcollect, build, flags):
    """Enabling its events at that moment loses all its counts, but only in some runs."""
    for _ in range(12):
        process, _ = spawn(build / "tests/thread_relay")
        pcollect.started.append(process)
        run = ["-p", process.pid, "--", "sh", "-c",
               f"echo >/proc/{process.pid}/fd/0; cat"]
        if flags == "record":
            pcollect.run("record", "--no-names", "-e", GETPPID, *run, stdin=process.stdout)
            summary = json.loads(pcollect.run("report", "--summary", "--json").stdout)
            assert summary["events"][0]["samples"] == 100
        else:
            (row,) = pcollect.stat("-e", GETPPID, *flags.split(), *run, stdin=process.stdout)
            assert row["value"] == 100


def test_a_thread_that_never_sleeps_does_not_hold_up_the_attach(pcollect):
    process, _ = spawn("sh", "-c", "echo; while :; do :; done")
    with process:
        try:
            (row,) = pcollect.stat("-e", "task-clock", "-p", process.pid, "--duration", "10ms")
        finally:
            process.kill()
    assert row["status"] == "ok"


def test_a_thread_that_stays_in_a_clone_makes_the_readings_partial(pcollect):
    fifo = pcollect.directory / "fifo"
    os.mkfifo(fifo)
    process, _ = spawn(sys.executable, "-c", BLOCKED_SPAWN, fifo)
    with process:
        pcollect.wait_for(lambda: ") D " in Path(f"/proc/{process.pid}/stat").read_text())
        try:
            done = pcollect.run("stat", "-e", "task-clock", *JSONL, "-p", process.pid, "true")
        finally:
            fifo.write_text("")
    assert f"its thread {process.pid} is blocked" in done.stderr
    assert pcollect.rows()[0]["status"] == "partial"


def test_later_children_of_a_process_are_counted(pcollect, build):
    process, _ = spawn("sh", "-c", f"echo; read x; {build}/tests/fork_storm 50; true")
    watch(pcollect, process, "-p", process.pid)
    assert pcollect.rows()[-1]["total"] == 100


def test_a_group_is_attached_whole_to_a_process_that_keeps_forking(pcollect, build):
    process, _ = spawn(build / "tests/thread_churn", "0", "200")
    others = ",".join(["page-faults"] * 7)
    calls = int(watch(pcollect, process, "-p", process.pid, "-e", others))
    rows = [row for row in pcollect.rows() if row["event"] == GETPPID]
    assert rows[0]["status"] == "ok" and rows[-1]["total"] == calls


def test_a_process_named_twice_is_counted_once(pcollect):
    process, thread = spawn(sys.executable, "-c", TWO_THREADS)
    watch(pcollect, process, "-p", f"{process.pid},{thread}")
    assert pcollect.rows()[-1]["total"] == 210


def test_one_thread_is_counted_alone(pcollect):
    process, thread = spawn(sys.executable, "-c", TWO_THREADS)
    watch(pcollect, process, "-t", thread)
    assert pcollect.rows()[-1]["total"] == 200


def test_per_thread_gives_each_its_own_series(pcollect):
    process, thread = spawn(sys.executable, "-c", TWO_THREADS)
    watch(pcollect, process, "-p", process.pid, "--per-thread")
    # If one more interval ends after the process, its one row has no thread and no count.
    rows = [row for row in pcollect.rows() if "thread" in row or row["value"]]
    assert {row["thread"]: row["total"] for row in rows} == {process.pid: 10, int(thread): 200}
    assert all(row["comm"].startswith("python") for row in rows)


def test_a_process_that_does_not_exist_is_named(pcollect):
    done = pcollect.run("stat", "-e", "task-clock", "-p", "4194303", status=1)
    assert "there is no process 4194303" in done.stderr


def test_a_group_read_while_tasks_fork_and_exit_is_exact(pcollect, build):
    events = f"{GETPPID},page-faults,task-clock,cs,minor-faults,major-faults"
    rows = pcollect.stat("-e", events, "-I", "1", "--", build / "tests/fork_storm", "500")
    rows = [row for row in rows if row["event"] == GETPPID]
    assert sum(row["value"] or 0 for row in rows) == rows[-1]["total"] == 1000


def test_a_command_is_counted_on_the_cpu_where_it_ran(pcollect, build):
    cpu = max(os.sched_getaffinity(0))
    rows = pcollect.stat("-e", GETPPID, "-A", "--", "taskset", "-c", cpu,
                         build / "tests/fork_storm", "5")
    assert {row["cpu"]: row["value"] for row in rows if row["value"]} == {cpu: 10}
    assert {row["status"] for row in rows} == {"ok"}


def test_groups_have_their_own_targets_and_intervals(pcollect, build):
    pcollect.write("two.ini", f"""
        [group command]
        events = {GETPPID}
        [group machine]
        events = cpu-clock
        target = system
        interval = 10ms
        [output counts]
        path = counts.jsonl
        """)
    pcollect.run("-c", "two.ini", "--", "sh", "-c", "sleep 0.3")
    groups = [row["group"] for row in pcollect.rows()]
    assert groups.count("command") == 1 and groups.count("machine") > 2


def test_a_stalled_collector_loses_no_count(pcollect):
    collector = pcollect.start("stat", "-e", "cpu-clock", "-C", "0", "-I", "20", *JSONL)
    pcollect.wait_for(pcollect.rows)
    collector.send_signal(signal.SIGSTOP)
    subprocess.run(["sleep", "0.11"], check=True)
    collector.send_signal(signal.SIGCONT)
    seen = len(pcollect.rows())
    pcollect.wait_for(lambda: len(pcollect.rows()) > seen + 10)
    collector.terminate()
    assert collector.wait() == 0
    rows = pcollect.rows()
    assert max(row["enabled_ns"] for row in rows) > 100e6
    assert sum(row["value"] for row in rows) == rows[-1]["total"]
    assert {row["status"] for row in rows} == {"ok"}


def test_tracefs_is_never_left_mounted(pcollect):
    script = (f"umount -a -t tracefs,debugfs; {pcollect.program} stat -e {GETPPID} -- "
              "cat /proc/self/mounts; cat /proc/self/mounts")
    done = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
    assert GETPPID in done.stderr and "tracefs" not in done.stdout


def test_no_process_stays_behind_after_many_tracepoints(pcollect):
    marker = f"marker-{os.getpid()}"
    rows = pcollect.stat("-e", "syscalls:sys_enter_get*", "--", "true", marker)
    assert len(rows) >= 16
    pcollect.wait_for(lambda: subprocess.run(["pgrep", "-f", marker]).returncode == 1, 60)
