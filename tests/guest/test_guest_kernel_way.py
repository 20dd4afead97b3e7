"""Adding up hits in the kernel, on older kernels, in cgroups and beside 32-bit programs."""

import subprocess

import both_ways
import pytest
from cgroup_tree import CgroupTree

SEEK = "syscalls:sys_enter_lseek"


@pytest.mark.parametrize("target, seed", [("command", 3), ("system", 3), ("pid", 3), ("tid", 3),
                                          ("cgroup", 2), ("cgroup", 3)])
def test_both_ways_give_the_truth(each_x86, build, target, seed):
    cgroups = CgroupTree(each_x86) if target == "cgroup" else None
    both_ways.compare(each_x86, each_x86.run, build, target, seed, [0, 1, 3], cgroups,
                      fifos=f"/run/{each_x86.directory.name}")


def test_a_hit_that_the_kernel_skips_is_a_gap(each_x86, build):
    """The timer interrupts the program of the calls. Linux 6.1 does not count what it skips."""
    each_x86.write("script", "seeks 900 1000000000 0")
    job = each_x86.start(f"exec pcollect stat -a -I 200ms -o counts.jsonl --aggregate kernel "
                         f"-e {SEEK} --histogram fd -e timer:hrtimer_expire_entry --by function "
                         f"-- {build}/tests/scripted_hits script")
    try:
        gaps = each_x86.wait_for(lambda: [row for row in each_x86.rows() if row["status"] != "ok"])
    finally:
        job.kill()
    assert {row["event"] for row in gaps} == {"timer:hrtimer_expire_entry"}
    assert gaps[0]["status"] == "partial" and "the kernel skipped" in gaps[0]["reason"]


def test_the_calls_of_32_bit_programs_have_their_own_names(each_x86, source):
    """Call 64 is getppid in one, and semget in a 64-bit program."""
    subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-o", each_x86.directory / "calls32",
                    source / "tests/programs/sources/calls32.S"], check=True)

    def calls(command):
        rows = each_x86.stat("--aggregate kernel -e latency:syscalls "
                             f"-- sh -c '{command}'")
        assert {row["status"] for row in rows} == {"ok"}
        return {row["by"]["syscall"]: row["value"] for row in rows}

    started = calls("./calls32 fork </dev/null | cat")
    assert started["getppid"] == 100 + 1 and "semget" not in started  # the shell makes one too
    # This one is in its read when the run starts, and then exits, which is a call 1 or a write.
    each_x86.run("rm -f /run/in /run/out; mkfifo /run/in /run/out")
    pid = each_x86.run("./calls32 <>/run/in >/run/out & head -c1 /run/out >/dev/null; "
                       "echo $!").stdout.strip()
    rows = each_x86.stat(f"-a --aggregate kernel -e raw_syscalls:sys_enter --by syscall --filter "
                         f"'common_pid == {pid} && id == 1' -- sh -c 'echo >/run/in; "
                         f"while [ -e /proc/{pid}/exe ]; do sleep 0.01; done'")
    assert [(row["by"]["syscall"], row["value"]) for row in rows] == [("exit", 1)]
