"""Uncore PMUs, kprobes and an Arm PMU, on kernels that have them."""

from pathlib import Path

import pytest

import harness

DD = "dd if=/dev/zero of=/dev/null bs=1 count=1000 status=none"
TICK = "sh -c 'echo 16384 >/sys/module/test_pmu/parameters/tick'"


def values(rows, *keys):
    assert {row["status"] for row in rows} == {"ok"}
    return [(*(row[key] for key in keys), row["value"]) if keys else row["value"] for row in rows]


def test_raw_and_named_uncore_events(each_x86):
    assert values(each_x86.stat("-a -C 0 -e ru0101 -- ls")) == [257]
    assert values(each_x86.stat("-a -C 0 -e uncore:cycle,uncore:r0101 -- ls")) == [255, 257]


def test_uncore_events_by_package(x86):
    assert values(x86.stat("-a -e ru0101 -- ls")) == [3 * 257]
    assert values(x86.stat("--package 1 -e ru0101 -- ls")) == [2 * 257]
    assert values(x86.stat("-C 1 -e ru0101 -- ls")) == [257]
    assert values(x86.stat("-a --per package -e uncore:cycle,uncore:r0101 -- ls"), "package",
                  "event") == [(0, "uncore:cycle", 255), (0, "uncore:r0101", 257),
                               (1, "uncore:cycle", 510), (1, "uncore:r0101", 514)]


def test_a_family_of_boxes_with_scale_and_unit(x86):
    assert values(x86.stat(f"-a -e uncore_test/bytes/ -- {TICK}"), "unit") == [("MiB", 9)]
    rows = x86.stat(f"-a --per pmu,package -e test:bytes -- {TICK}")
    assert sorted(values(rows, "pmu", "package")) == [
        ("uncore_test_0", 0, 1), ("uncore_test_0", 1, 2),
        ("uncore_test_1", 0, 2), ("uncore_test_1", 1, 4)]
    assert values(x86.stat("-a -e uncore_test/wide/ -- ls")) == [9 * 0x30102]


def test_per_package_events_and_gauges(x86):
    assert values(x86.stat("-a -e test_package/energy/ -- ls")) == [3]
    x86.run("echo 5 >/sys/module/test_pmu/parameters/level")
    rows = x86.stat("-C 0 -I 100 --duration 300ms -e uncore_test_0/level/")
    assert len(rows) > 1 and set(values(rows)) == {5}


def test_an_uncore_event_on_a_task_is_refused_with_the_fix(x86):
    for user in (0, harness.NOBODY):
        message = x86.run("pcollect stat -e ru0101 -- ls", status=None, user=user).stderr
        assert "-a" in message and "paranoid" not in message and "ermission" not in message


def test_kprobes_count_in_children_and_leave_nothing(each_x86):
    specs = "kprobe:vfs_write,kretprobe:vfs_write,kprobe:sys_write"
    assert values(each_x86.stat(f"-e {specs} -- sh -c '{DD}; {DD}'")) == [2000] * 3
    assert each_x86.run("cat /sys/kernel/tracing/dynamic_events").stdout == ""


def test_an_unknown_kernel_function_gets_a_suggestion(x86):
    done = x86.run("pcollect stat -e kprobe:vfs_wirte -- true", status=None)
    assert done.returncode and "did you mean 'vfs_write'?" in done.stderr


def test_a_uprobe_in_a_library_counts_in_children_from_a_fresh_boot(own_guest):
    """There, new cgroups have no perf_event state until some controller has been enabled."""
    guest = own_guest(harness.x86)
    assert values(guest.stat(f"-e uprobe:libc:write -- sh -c '{DD}; {DD}'")) == [2000]
    left = guest.run("cd /sys/fs/cgroup; cat cgroup.subtree_control; find . -name 'pcollect*'")
    assert not left.stdout.strip()


@pytest.mark.parametrize("spec", ["r08:u", "instructions:u", "inst_retired:u"])
def test_two_instructions_for_each_turn(arm64, spec):
    spin = arm64.compile(Path(__file__).parent / "programs/spin.c")
    arm64.run(f"{spin} 1")  # the work around the loop is the same only with a warm cache
    few, many = (values(arm64.stat(f"-e {spec} -- {spin} {turns}"))[0]
                 for turns in (1000000, 3000000))
    assert many - few == 2 * 2000000
