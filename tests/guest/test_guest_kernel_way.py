"""Adding up hits in the kernel, on older kernels, in cgroups and beside 32-bit programs."""

import subprocess

import both_ways
import harness
import pytest
from cgroup_tree import CgroupTree

SEEK = "syscalls:sys_enter_lseek"


@pytest.mark.parametrize("kernel, target, seed", [
    ("6.1", "command", 3), ("6.1", "system", 3), ("6.1", "cgroup", 3),
    ("6.12", "pid", 3), ("6.12", "tid", 3), ("6.12", "cgroup", 2)])
def test_both_ways_give_the_truth(shared_guest, build, kernel, target, seed):
    guest = shared_guest(harness.x86, kernel)
    cgroups = CgroupTree(guest) if target == "cgroup" else None
    both_ways.compare(guest, guest.run, build, target, seed, [0, 1, 3], cgroups,
                      fifos=f"/run/{guest.directory.name}")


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


def test_a_kprobe_has_its_fields_from_the_registers(each_x86):
    """The third argument of vfs_write is the size. Linux 6.1 would not tell of skipped hits."""
    copies = "dd if=/dev/zero of=/dev/null status=none"
    flags = ("--aggregate kernel -e kprobe:vfs_write/arg2=u8/ --filter 'arg2 != 9' --sum arg2 "
             "-e kretprobe:vfs_write --by retval -e latency:kprobe:vfs_write --filter 'arg2 < 99' "
             f"--by arg2 -- sh -c '{copies} bs=259 count=40; {copies} bs=9 count=7'")
    if each_x86.run("uname -r").stdout.startswith("6.1."):
        assert "Linux 6.7" in each_x86.run(f"pcollect stat {flags}", status=1).stderr
        return
    assert [(row.get("by"), row["value"], row["status"])
            for row in each_x86.stat(flags) if row["value"]] == [
        (None, 40 * 3, "ok"), ({"arg2": 9}, 7, "ok"), ({"retval": 9}, 7, "ok"),
        ({"retval": 259}, 40, "ok")]


def test_arm64_has_its_own_registers_and_returns_from_exec(arm64):
    rows = arm64.stat("--aggregate kernel -e kprobe:vfs_write --by arg2 -e kretprobe:vfs_write "
                      "--sum retval -e latency:syscalls -- "
                      "sh -c 'dd if=/dev/zero of=/dev/null bs=259 count=40 status=none; true'")
    assert {row["status"] for row in rows} == {"ok"}
    values = {(row["event"], *row.get("by", {}).values()): row["value"] for row in rows}
    assert values.items() >= {("kprobe:vfs_write", 259): 40, ("kretprobe:vfs_write",): 259 * 40,
                              ("latency:syscalls", "write"): 40}.items()
