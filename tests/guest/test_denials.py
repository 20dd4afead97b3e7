"""What the kernel denies, and how that is explained."""

import json
import re

import pytest

import harness
from collector import WRITES, total, writes
from harness import NOBODY
from older_tools import PERFMON


def paranoid(guest, level):
    guest.run(f"echo {level} >/proc/sys/kernel/perf_event_paranoid")


def refusal(guest, arguments, prefix="", **options):
    """The message of a run that must fail, which `check` must foresee in the same words."""
    run = guest.run(f"{prefix} pcollect stat {arguments} -- touch started", status=1, **options)
    check = guest.run(f"{prefix} pcollect check --json {arguments} -- true", status=1, **options)
    report = json.loads(check.stdout)
    assert not report["ok"] and report["problems"][0] in run.stderr
    assert not (guest.directory / "started").exists()
    return run.stderr


@pytest.mark.parametrize("level", [3, 4])
def test_a_level_that_forbids_everything_is_named(each_x86, level):
    paranoid(each_x86, level)
    message = refusal(each_x86, "-e task-clock", user=NOBODY)
    assert f"perf_event_paranoid is {level}" in message and "perf_event_paranoid=2" in message


def test_level_2_counts_user_space_and_says_so(each_x86):
    paranoid(each_x86, 2)
    rows = each_x86.stat("-e page-faults,context-switches -- sleep 0.01", user=NOBODY)
    assert (rows[0]["event"], rows[0]["status"]) == ("page-faults:u", "ok") and rows[0]["value"] > 0
    assert (rows[1]["value"], rows[1]["status"]) == (None, "denied")


def test_level_2_counts_a_hardware_event_in_user_space(arm64):
    paranoid(arm64, 2)
    (fallback,) = arm64.stat("-e instructions -- /bin/true", user=NOBODY)
    (asked,) = arm64.stat("-e instructions:u -- /bin/true", user=NOBODY)
    assert (fallback["event"], fallback["value"]) == ("instructions:u", asked["value"])


@pytest.mark.parametrize("arguments, needed", [
    ("-e page-faults:k", 1), ("-a -e cpu-clock", 0), ("-a -e uncore:cycle", 0)])
def test_the_level_that_is_suggested_is_the_highest_that_works(x86, arguments, needed):
    paranoid(x86, needed + 1)
    assert f"perf_event_paranoid={needed}" in refusal(x86, arguments, user=NOBODY)
    paranoid(x86, needed)
    assert x86.stat(f"{arguments} -- true", user=NOBODY)[0]["status"] == "ok"


def test_the_capability_that_is_suggested_is_enough(each_x86):
    paranoid(each_x86, 2)
    assert "CAP_PERFMON" in refusal(each_x86, "-a -e cpu-clock", user=NOBODY)
    each_x86.run(f"setpriv --reuid 65534 --inh-caps +{PERFMON} --ambient-caps +{PERFMON} "
                 "pcollect stat -a -e cpu-clock -- true")


def test_a_process_of_another_user_is_not_blamed_on_the_level(x86):
    paranoid(x86, -1)
    message = refusal(x86, "-p 1 -e task-clock", user=NOBODY)
    assert "user" in message and "perf_event_paranoid=" not in message


@pytest.mark.parametrize("before", [":", "umount /sys/kernel/tracing"], ids=["mounted", "not"])
def test_the_mount_that_is_suggested_opens_tracefs(x86, before):
    paranoid(x86, -1)
    x86.run(before)
    try:
        (mount,) = re.findall(r"\((mount .*)\)", refusal(x86, WRITES, user=NOBODY))
        x86.run(mount.replace("GROUP", str(NOBODY)))
        assert total(x86.stat(f"{WRITES} -- {writes(100)}", user=NOBODY)) == 100
    finally:
        x86.run("umount /sys/kernel/tracing || :; "
                "mount -t tracefs -o gid=0,mode=700 tracefs /sys/kernel/tracing")


def test_a_machine_without_a_pmu_says_so(each_x86):
    assert "PMU" in refusal(each_x86, "-e cycles")


def test_lockdown_is_named(own_guest):
    guest = own_guest(harness.x86)
    guest.run("mount -t securityfs none /sys/kernel/security; "
              "echo confidentiality >/sys/kernel/security/lockdown")
    assert "lockdown" in refusal(guest, "-e kprobe:vfs_write")


@pytest.mark.parametrize("mount", [
    ":", "mkdir '/run/some where'; mount -t tracefs none '/run/some where'",
    "mount -t debugfs none /sys/kernel/debug",
], ids=["unmounted", "elsewhere", "under debugfs"])
def test_tracefs_is_found_and_no_mount_is_left(x86, mount):
    x86.write("script", f"""
        umount /sys/kernel/tracing; mount -t tmpfs none /run; {mount}
        grep -v debug/tracing /proc/self/mounts >before
        pcollect stat --format jsonl -o counts.jsonl {WRITES} -- {writes(100)}
        grep -v debug/tracing /proc/self/mounts | cmp - before
    """)
    x86.run("unshare -m sh -e script")
    assert total(x86.rows()) == 100


@pytest.mark.parametrize("mount", [
    "mkdir /run/elsewhere; mount -t tracefs none /run/elsewhere",
    "mount -t debugfs none /sys/kernel/debug",
], ids=["elsewhere", "under debugfs"])
def test_tracefs_is_found_without_the_right_to_mount_it(x86, mount):
    paranoid(x86, 2)
    x86.write("script", f"""
        umount /sys/kernel/tracing; mount -t tmpfs none /run; {mount}
        setpriv --bounding-set -sys_admin \
            pcollect stat --format jsonl -o counts.jsonl {WRITES} -- {writes(100)}
    """)
    x86.run("unshare -m sh -e script")
    assert total(x86.rows()) == 100
