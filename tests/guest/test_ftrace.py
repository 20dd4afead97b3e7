"""ftrace:function, counted, sampled and reported."""

import json
from collections import Counter
from pathlib import Path

import pytest

import harness
from collector import TICK, writes
from older_tools import need_perf

HOLDER = Path(__file__).parent / "programs/hold_ftrace.c"


@pytest.fixture
def guest(request, shared_guest):
    """Each open and each filter makes the kernel patch all its functions, which takes seconds
    under emulation. While others hold unfiltered events, it leaves them patched."""
    guest = shared_guest(harness.x86, getattr(request, "param", "6.1"), boot_options="for_ftrace")
    guest.run(f"[ -e /run/held ] || {guest.compile(HOLDER)} "
              "$(cat /sys/kernel/tracing/events/ftrace/function/id); : >/run/held")
    return guest


def samples(guest):
    return list(map(json.loads, guest.run("pcollect report --samples --json").stdout.splitlines()))


@pytest.mark.parametrize("guest", harness.KERNELS, indirect=True)
def test_what_passes_both_filters_is_counted_also_in_children(guest):
    flags = '-e ftrace:function --filter "ip == sys_write" --ftrace "sys_write sys_read"'
    for command, count in (writes(1000), 1000), (f"sh -c '{writes(1000)}; {writes(1000)}'", 2000):
        (row,) = guest.stat(f"{flags} -- {command}")
        assert (row["value"], row["status"]) == (count, "ok")


@pytest.mark.slow
@pytest.mark.parametrize("event", ["ftrace:function --ftrace write_null", "kprobe:write_null",
                                   "syscalls:sys_enter_write --filter 'fd == 1'"])
def test_each_repeat_has_its_own_count(guest, event):
    """With a new cgroup for each run, with a new probe, and with events that stay open."""
    rows = guest.stat(f"-r 2 -e {event} -- {writes(100)}")
    assert [(row["run"], row["value"], row["status"]) for row in rows if not row["unit"]] == [
        (1, 100, "ok"), (2, 100, "ok")]


def test_functions_and_kprobes_of_a_command_and_its_children_are_sampled(guest, build):
    guest.run("pcollect record -g -e ftrace:function --ftrace write_null -e kprobe:write_null "
              f"-- {build}/tests/writer 30 t20 f10")
    rows = samples(guest)
    assert Counter(row["event"] for row in rows) == {"ftrace:function": 60, "kprobe:write_null": 60}
    assert all("vfs_write" in row["stack"] and row["comm"] == "writer" for row in rows)
    assert "functions = write_null" in guest.run("pcollect report --config").stdout
    need_perf()
    assert guest.run("perf script -G -F event,trace").stdout.count(" <-- ") == 60


def test_modules_and_traced_functions_are_named(guest, pcollect):
    ticks = ("-a -g --period 1 -e ftrace:function --ftrace add_ticks "
             f"-- sh -c 'for i in 1 2 3; do echo 1 >{TICK}; done'")
    guest.run(f"pcollect record {ticks}; chmod a+r perf.data")
    assert "add_ticks" in pcollect.run("report", guest.directory / "perf.data").stdout

    guest.run(f"pcollect record --no-names {ticks}")
    rows = samples(guest)
    assert [row["dso"] for row in rows] == ["[test_pmu]"] * 3
    assert rows[0]["stack"][:2] == ["add_ticks", "param_attr_store"]

    guest.run("chmod a+r perf.data; cat /proc/kallsyms >kallsyms")
    elsewhere = pcollect.run("report", guest.directory / "perf.data")
    assert "[test_pmu]+0x" in elsewhere.stdout and "another kernel (6.1" in elsewhere.stderr
    assert "add_ticks" in pcollect.run("report", guest.directory / "perf.data", "--kallsyms",
                                       guest.directory / "kallsyms").stdout


def test_a_command_is_not_moved_out_of_its_cgroup_by_a_cgroup_namespace(guest):
    said = guest.run("mkdir /sys/fs/cgroup/box; sh -c 'echo 0 >/sys/fs/cgroup/box/cgroup.procs; "
                     "exec unshare -C pcollect stat -e ftrace:function --ftrace write_null true' "
                     "2>&1 || true; rmdir /sys/fs/cgroup/box").stdout
    assert "another cgroup namespace" in said
