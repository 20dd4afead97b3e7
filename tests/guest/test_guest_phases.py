"""Pauses, while cgroups and CPUs come and go, and on hardware counters."""

import json
from pathlib import Path

import pytest

import harness
from cgroup_tree import CgroupTree
from collector import TICK, WRITES, sums, writes
from older_tools import need_six_arm_counters

CPU = "/sys/devices/system/cpu/cpu3/online"


def steered(guest, command, *steps):
    """Runs pcollect, paused, on a script. Steps of one word are its commands."""
    lines = [f"echo {step} >&3; read -r ack <&4" if step.isalpha() else step for step in steps]
    guest.write("script", "\n".join(lines))
    return guest.run("rm -f /tmp/ctl /tmp/ack; mkfifo /tmp/ctl /tmp/ack\n"
                     f"pcollect {command} -D -1 --control fd:3,4 -- sh -e script "
                     "3<>/tmp/ctl 4<>/tmp/ack")


def counted(guest, flags, *steps):
    steered(guest, f"stat -o counts.jsonl {flags}", *steps)
    rows = guest.rows()
    assert {row["status"] for row in rows} == {"ok"}, rows
    return rows


@pytest.mark.parametrize("flags", ["", "--per process", "--by fd --aggregate user"])
def test_cgroups_that_come_and_go_in_a_pause(x86, flags):
    tree = CgroupTree(x86, "old")
    rows = counted(x86, f"-G '{tree.name}/*' {WRITES} {flags}",
                   tree.make("new", "brief"), tree.inside("brief", writes(7)), tree.remove("brief"),
                   tree.inside("new", writes(70)), "enable", tree.inside("new", writes(900)),
                   tree.inside("old", writes(30)), "disable", tree.inside("old", writes(5)))
    assert {name: value for name, value in sums(rows, "cgroup").items() if value} == {
        tree.label("new"): 900, tree.label("old"): 30}


HOTPLUG = [f"echo 0 >{CPU}", f"echo 1 >{CPU}", writes(70, cpu=3), "enable", writes(900, cpu=3),
           "disable", writes(5, cpu=3), f"echo 0 >{CPU}"]


@pytest.mark.parametrize("flags", ["", "--per comm"])
def test_a_cpu_that_leaves_and_returns_in_a_pause_is_no_gap(x86, flags):
    assert sum(row["value"] for row in counted(x86, f"-a {WRITES} {flags}", *HOTPLUG)) == 900


def test_nor_is_that_cpu_a_gap_in_a_recording(x86):
    steered(x86, f"record --no-names -a {WRITES}", *HOTPLUG)
    summary = json.loads(x86.run("pcollect report --summary --json").stdout)
    assert (summary["events"][0]["samples"], summary.get("gaps") or None) == (900, None)


def test_uncore_counters_rest_and_a_gauge_does_not(x86):
    rows = counted(x86, "-C 0 -e uncore_test_0/cycle/,uncore_test_0/level/",
                   "echo 42 >/sys/module/test_pmu/parameters/level", f"echo 70 >{TICK}", "enable",
                   f"echo 900 >{TICK}", "disable", f"echo 5 >{TICK}")
    assert [row["value"] for row in rows] == [900 * 255, 42]


@pytest.mark.arm64
@pytest.mark.parametrize("flags, events, status", [
    ("", 6, "ok"), ("-a", 6, "ok"), ("-a --per comm", 6, "ok"), ("-a", 12, "scaled")])
def test_hardware_counters_count_the_phase(shared_guest, flags, events, status):
    """Each turn of `spin` is two instructions, and the PMU has six counters."""
    need_six_arm_counters()
    guest = shared_guest(harness.arm64, "6.12", shift=4)
    guest.compile(Path(__file__).parent / "programs/spin.c", "-static")
    specs = ",".join(f"armv8_pmuv3/event=8,name=i{number}/u" for number in range(events))
    steered(guest, f"stat -o counts.jsonl {flags} -e {specs}", "./spin 10000000", "enable",
            "./spin 50000000", "disable", "./spin 10000000")
    rows = [row for row in guest.rows() if row.get("comm", "spin") == "spin"]
    assert [(row["value"], row["status"]) for row in rows] == [
        (pytest.approx(10**8, rel=.03), status)] * events
