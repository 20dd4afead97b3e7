"""Breakdowns and spans on older kernels, and on what only a guest may change."""

import subprocess
from collections import Counter

import pytest
from cgroup_tree import CgroupTree
from collector import Collector

import harness

MS = 1_000_000
HITS = "-e syscalls:sys_enter_lseek --filter 'whence == 1000'"
WAYS = pytest.mark.parametrize("way", ["user", "auto"])


@pytest.fixture
def work(build):
    return f"{build}/tests/known_hits 1000"


def keyed(rows, event, *keys):
    """The event's values, which must all be ok, added up for each tuple of the keys."""
    totals = Counter()
    for row in rows:
        if event in row["event"]:
            assert row["status"] == "ok", row
            if row["value"]:
                totals[tuple({**row, **row.get("by", {})}[key] for key in keys)] += row["value"]
    return dict(totals)


@WAYS
def test_sums_histograms_and_calls_are_exact(each_x86, work, way):
    rows = each_x86.stat(
        f"--aggregate {way} --per process {HITS} --by fd --sum offset {HITS} --histogram offset "
        f"-e latency:syscalls -- {work} name:one hit:900:-7:50 cpu:3 sleep:5:3 "
        "fork name:two hit:901:4096:20 thread hit:901:1 exit exit")
    sums = [row for row in rows if row["event"] == "syscalls:sys_enter_lseek"]
    assert keyed(sums, "", "comm", "fd") == {("one", 900): -350, ("two", 901): 81921}
    assert {row["comm"]: [row["histogram"][name] for name in ("count", "min", "max", "sum")]
            for row in rows if row["event"].endswith("#2")} == {"one": [50, -7, -7, -350],
                                                                "two": [21, 1, 4096, 81921]}
    calls = keyed(rows, "latency", "comm", "syscall")
    assert (calls["one", "lseek"], calls["two", "lseek"], calls["one", "nanosleep"]) == (50, 21, 3)
    (sleeps,) = [row for row in rows if row.get("by") == {"syscall": "nanosleep"}]
    assert sleeps["histogram"]["min"] >= 5 * MS


@WAYS
def test_cgroups_that_live_a_moment_get_their_hits_and_waits(each_x86, work, way):
    tree = CgroupTree(each_x86)
    each_x86.write("script", "\n".join(
        f"{tree.make(f'{n}/in')}; {tree.inside(f'{n}/in', f'{work} hit:900:{n}:10 sleep:1:3')}; "
        f"{tree.remove(f'{n}/in', n)}" for n in range(1, 4)) + f"\n{work} hit:900:100")
    rows = each_x86.stat(f"--aggregate {way} -G '{tree.name}/*/**' {HITS} --sum offset "
                         "-e latency:runqueue -- sh -e script")
    assert keyed(rows, "lseek", "cgroup") == {
        (tree.label(f"{n}{inner}"),): 10 * n for n in range(1, 4) for inner in ("", "/in")}
    waits = keyed(rows, "runqueue", "cgroup")
    assert len(waits) == 6 and min(waits.values()) >= 3


@WAYS
def test_each_turn_on_a_cpu_has_its_wait(each_x86, work, way):
    pid = each_x86.run(f"rm -f /run/in /run/out; mkfifo /run/in /run/out; {work} name:sleeper wait "
                       "sleep:1:40 wait <>/run/in 1<>/run/out 2>/dev/null & "
                       "read line </run/out; echo $!").stdout.strip()

    def turns():
        status = each_x86.run(f"until grep -q sleeping /proc/{pid}/status; do :; done; "
                              f"grep ctxt /proc/{pid}/status").stdout
        return sum(map(int, status.split()[1::2]))

    before = turns()
    collector = Collector(each_x86, f"--aggregate {way} -p {pid} --per thread -e latency:runqueue")
    each_x86.run("echo >/run/in; read line </run/out")
    taken = turns() - before
    rows = collector.stop()
    each_x86.run(f"kill {pid}")
    assert taken > 1
    assert keyed(rows, "runqueue", "thread", "comm") == {(int(pid), "sleeper"): taken}


def test_a_commands_hits_are_split_by_the_cgroups_that_it_visits(x86, work):
    tree = CgroupTree(x86, "a")
    x86.write("script", f"{tree.inside('a', f'{work} hit:900:1:7')}; {work} hit:900:1:2")
    rows = x86.stat(f"--aggregate user --per cgroup {HITS} --by fd -- sh -e script")
    assert keyed(rows, "lseek", "cgroup", "fd") == {(tree.label("a"), 900): 7, ("/", 900): 2}


def test_block_requests_are_timed_for_their_device_and_their_task(each_x86, source):
    device = each_x86.run("truncate -s 4M /dev/disk.img; losetup -f --show /dev/disk.img; "
                          "rm /dev/disk.img").stdout.strip()
    name = device.removeprefix("/dev/")
    write = f"dd if=/dev/zero of={device} bs=4k count=20 oflag=direct conv=fsync status=none"
    read = f"dd if={device} of=/dev/null bs=8k count=7 iflag=direct status=none"
    try:
        each_x86.run(f"pcollect -c {source}/config/block-latency.ini -o counts.jsonl -- "
                     f"sh -c '{write}; {read}'")
        whole = each_x86.rows()
        each_x86.write("script", f"{write}; cp $(which dd) reader; ./reader{read[2:]}")
        own = each_x86.stat("--per comm -e latency:block --by rwbs -- sh -e script")
    finally:
        each_x86.run(f"losetup -d {device}")
    requests = {(name, "WS"): 20, (name, "FF"): 1, (name, "RS"): 7}
    assert keyed(whole, "request_time", "device", "rwbs") == requests
    assert sum(row["histogram"]["sum"] for row in whole
               if row["event"] == "request_size") == 20 * 4096 + 7 * 8192
    assert keyed(own, "block", "comm", "rwbs") == {("dd", "WS"): 20, ("dd", "FF"): 1,
                                                   ("reader", "RS"): 7}


def test_kernel_functions_are_timed_by_their_arguments_and_results(each_x86):
    rows = each_x86.stat("-e latency:kprobe:vfs_write --by arg2,retval -- "
                         "dd if=/dev/zero of=/dev/null bs=77 count=30 status=none")
    assert keyed(rows, "vfs_write", "arg2", "retval") == {(77, 77): 30}


def test_a_cpu_that_left_is_a_gap_and_is_heard_again(x86, work):
    collector = Collector(x86, f"--aggregate user -a {HITS} --by fd")
    collector.after("echo 0 >/sys/devices/system/cpu/cpu2/online")
    collector.after("echo 1 >/sys/devices/system/cpu/cpu2/online")
    x86.run(f"{work} cpu:2 hit:900:1:9")
    (row,) = collector.stop()
    assert (row["by"], row["value"], row["status"]) == ({"fd": 900}, 9, "partial")


@WAYS
def test_the_calls_of_a_32_bit_program_have_their_own_names(x86, source, way):
    subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-o", x86.directory / "calls32",
                    source / "tests/programs/sources/calls32.S"], check=True)
    rows = x86.stat(f"--aggregate {way} -e latency:syscalls -- ./calls32 </dev/null >/dev/null")
    assert keyed(rows, "syscalls", "syscall") == {("getppid",): 100, ("write",): 1, ("read",): 1}


def test_a_user_without_privilege_is_told_what_is_missing(x86):
    done = x86.run("pcollect stat -e latency:runqueue -- true", status=1, user=harness.NOBODY)
    assert "latency:runqueue" in done.stderr or "sched:sched_wakeup" in done.stderr
