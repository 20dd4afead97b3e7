"""kprobes, what probes leave behind, and the ways that need a cgroup."""

import signal
from pathlib import Path

import pytest

import harness
from older_tools import PERFMON

CALLS = Path(__file__).resolve().parent.parent / "programs/probes/calls.c"
DEFINED = "cat /sys/kernel/tracing/dynamic_events"
# Leaves its user as the systemd unit does: able to probe, but not to write to tracefs.
READ_ONLY = "unshare -m sh -ec 'mount -o remount,bind,ro /sys/kernel/tracing; exec \"$@\"' sh"
LEAVE = "write /sys/fs/cgroup/other/cgroup.procs"


@pytest.fixture
def guest(each_x86):
    """The program is in /run: the shared folder has neither leases nor inotify's events."""
    each_x86.run(f"cp {each_x86.compile(CALLS, '-pthread')} /run/calls; "
                 "mkdir -p /sys/fs/cgroup/other")
    yield each_x86
    each_x86.run("rmdir /sys/fs/cgroup/other")


def results(rows):
    return [(row["value"], row["status"]) for row in rows]


def stat_with_the_pmu(guest, arguments):
    guest.run(f"{READ_ONLY} pcollect stat --format jsonl -o counts.jsonl {arguments}")
    return results(guest.rows())


def start_counting(guest, arguments, prefix="", output="counts.jsonl"):
    job = guest.start(f"exec {prefix} pcollect stat -I 100 --format jsonl -o {output} {arguments}")
    guest.wait_for(lambda: guest.rows(output))
    return job


def finish(guest, job):
    job.send_signal(signal.SIGTERM)
    job.wait(status=None)
    return guest.rows()[-1]["total"], {row["status"] for row in guest.rows()}


def test_kprobes_follow_a_command_anywhere_and_count_only_its_calls(guest):
    rows = guest.stat("-e kprobe:sys_getppid,kprobe:sys_execve,kretprobe:sys_pwritev "
                      "-e kprobe:sys_write --filter 'arg2 == 1' "
                      "-e kretprobe:sys_getppid --filter 'retval > 1' "
                      f"-- /run/calls getppid 100 {LEAVE} getppid 1000")
    assert results(rows) == [(count, "ok") for count in (1100, 0, 0, 1, 1100)]
    assert guest.run(DEFINED).stdout == ""


def test_every_return_is_counted_or_there_is_a_gap(guest):
    nap = "-e kprobe:pipe_read,kretprobe:pipe_read -- /run/calls nap 60"
    calls, returns = results(guest.stat(nap))
    assert calls == returns and calls[0] >= 60 and calls[1] == "ok"
    calls, returns = stat_with_the_pmu(guest, nap)
    assert returns[0] < calls[0] and returns[1] == "partial"
    assert results(guest.stat("-e uretprobe:/run/calls:descend_and_jump "
                              "-- /run/calls descend_and_jump 70")) == [(64, "partial")]


def test_a_file_that_is_run_as_soon_as_it_is_replaced_waits_for_its_probe(guest):
    """With the higher priority on one CPU, pcollect has its lease before the command goes on."""
    guest.write("upgrade", "/run/calls add 100; cp /run/calls /run/new; mv /run/new /run/calls; "
                           "/run/calls add 20 child 3")
    guest.run("taskset -c 0 chrt -R -f 1 pcollect stat --format jsonl -o counts.jsonl "
              "-e uprobe:/run/calls:add -- sh upgrade")
    assert results(guest.rows()) == [(123, "ok")]


def test_a_probe_comes_back_with_its_module(guest):
    tick = "echo 1 >/sys/module/test_reloaded/parameters/poke"
    load = "/boot/busybox insmod /boot/test_reloaded.ko"
    unload = "/boot/busybox rmmod test_reloaded"
    reload = f"{unload}; {load}"
    guest.run(load)
    job = start_counting(guest, "-a -e kprobe:take_poke")
    guest.run(f"{tick}; {reload}; {tick}; {tick}")
    assert finish(guest, job) == (3, {"ok"})

    (guest.directory / "counts.jsonl").unlink()
    job = start_counting(guest, "-a -e kprobe:test_reloaded:take_poke", READ_ONLY)
    guest.run(f"{tick}; {reload}")
    guest.wait_for(lambda: "partial" in {row["status"] for row in guest.rows()})
    guest.run(f"{tick}; {tick}")
    assert finish(guest, job) == (3, {"ok", "partial"})
    guest.run(unload)


def test_a_run_removes_what_a_killed_one_left_but_not_a_live_ones(guest):
    live = start_counting(guest, "-a -e uprobe:/run/calls:scale", "unshare -pf --mount-proc")
    before = guest.run(DEFINED).stdout
    killed = start_counting(guest, "-a -e uprobe:/run/calls:add", output="killed.jsonl")
    killed.kill()
    killed.wait(status=None)
    assert len(guest.run(DEFINED).stdout) > len(before) > 0
    sweep = "unshare -pf --mount-proc pcollect stat -e uprobe:/run/calls:add -- true"
    guest.run(sweep)
    assert guest.run(DEFINED).stdout == before
    assert "pcollect" not in guest.run("pcollect list pcollect").stdout.replace("'pcollect'", "")
    live.kill()
    live.wait(status=None)
    guest.wait_for(lambda: guest.run(f"{sweep}; {DEFINED}").stdout == "")


def test_without_tracefs_probes_count_by_a_cgroup_and_say_who_leaves_it(guest):
    specs = "kprobe:sys_getppid,kprobe:sys_execve,kretprobe:sys_getppid,uretprobe:/run/calls:scale"
    rows = stat_with_the_pmu(guest, f"-e {specs} -- /run/calls getppid 100 scale 20 constant 3")
    assert rows == [(100, "ok"), (0, "ok"), (100, "ok"), (23, "ok")]
    assert stat_with_the_pmu(
        guest, f"-e kprobe:sys_getppid -- /run/calls getppid 100 {LEAVE} getppid 1000") == [
        (100, "partial")]
    done = guest.run(f"{READ_ONLY} pcollect stat -e uprobe:/run/calls:add --filter 'arg0 == 1' "
                     "-- true", status=1)
    assert "dynamic_events" in done.stderr


def test_a_cpu_that_returns_is_not_taken_for_a_task_that_left(guest):
    guest.write("later", "until [ -e go ]; do sleep .1; done; taskset -c 1 /run/calls add 7")
    job = start_counting(guest, "-e uprobe:/run/calls:add -- sh later", READ_ONLY)
    guest.run("cd /sys/devices/system/cpu/cpu1; echo 0 >online; echo 1 >online")
    seen = len(guest.rows())
    guest.wait_for(lambda: len(guest.rows()) > seen + 3)
    guest.write("go", "")
    job.wait()
    assert (guest.rows()[-1]["total"], guest.rows()[-1]["status"]) == (7, "ok")


def test_a_running_process_is_followed_into_threads_children_and_cgroups(guest):
    guest.run("mkfifo /run/go")
    process = guest.start(f"exec /run/calls read /run/go add 1 {LEAVE} thread 20 child 300 "
                          "getppid 9")
    job = start_counting(guest, f"-p {process.pid} -e kprobe:sys_getppid,uretprobe:/run/calls:add")
    guest.run("/run/calls add 5000 getppid 5000 write /run/go; rm /run/go")
    job.wait()
    assert [(row["total"], row["total_status"]) for row in guest.rows()[-2:]] == [
        (9, "ok"), (321, "ok")]


def test_no_cgroup_of_a_command_stays_behind(guest):
    left = "find /sys/fs/cgroup -name 'pcollect-*'"
    killed = start_counting(guest, "-e uprobe:/run/calls:add -- sleep 1000", READ_ONLY)
    killed.send_signal(signal.SIGKILL)
    killed.wait(status=None)
    assert guest.run(left).stdout
    nest = ("cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); mkdir -p a/b; "
            "echo 0 >a/b/cgroup.procs; /run/calls add 7; sleep 1000 &")
    guest.write("nest", nest)
    assert stat_with_the_pmu(guest, "-e uprobe:/run/calls:add -- sh nest") == [(7, "ok")]
    assert guest.run(left).stdout == ""
    guest.send(f"kill {-killed.pid} {int(signal.SIGKILL)}")


def test_a_user_with_cap_perfmon_can_probe_the_kernel(x86):
    x86.run(f"setpriv --reuid {harness.NOBODY} --inh-caps +{PERFMON},+sys_admin "
            f"--ambient-caps +{PERFMON},+sys_admin pcollect stat -a --format jsonl -o counts.jsonl "
            f"-e kprobe:sys_getppid -- {x86.compile(CALLS, '-pthread')} getppid 50")
    assert results(x86.rows()) == [(50, "ok")]


def test_a_system_calls_arguments_and_result_on_arm64(arm64):
    calls = arm64.compile(CALLS, "-pthread")
    rows = arm64.stat("-e kprobe:sys_write --filter 'arg2 == 1' -e kretprobe:sys_write "
                      f"--filter 'retval == 1' -- {calls} write /dev/null")
    assert results(rows) == [(1, "ok")] * 2
