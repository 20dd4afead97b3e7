"""The harness itself, and the test PMUs as perf sees them."""

import re
import signal

import pytest

import harness
from older_tools import need_perf


def test_a_script_gives_its_status_output_and_files(each_x86):
    each_x86.write("in", "text\n")
    done = each_x86.run("uname -r; cat in >&2; cp in out; exit 7", status=7)
    assert done.stdout.startswith(each_x86.kernel + ".")
    assert done.stderr == (each_x86.directory / "out").read_text() == "text\n"


def test_a_script_runs_as_another_user(x86):
    assert x86.run("id -u | tee out", user=harness.NOBODY).stdout == "65534\n"


def test_a_script_can_be_interrupted_and_times_out(x86):
    job = x86.start("echo started; exec sleep 600")
    x86.wait_for(lambda: job.stdout)
    job.send_signal(signal.SIGINT)
    job.wait(status=130)
    with pytest.raises(TimeoutError, match="sleep 600"):
        x86.run("sleep 600", timeout=0.1)


def test_a_crash_is_reported_with_the_console(own_guest):
    with pytest.raises(harness.GuestDied, match="Kernel panic"):
        own_guest(harness.x86).run("echo c >/proc/sysrq-trigger")


def test_perf_agrees_with_the_test_pmus(each_x86):
    need_perf()
    done = each_x86.run("perf stat -a --per-socket --no-merge -x, -e uncore_test/wide/ ls")
    counts = sorted(map(int, re.findall(r"^(?:S\d+,|CPU)\d+,(\d+),", done.stderr, re.M)))
    assert counts == [0x30102 * weight for weight in (1, 2, 2, 4)]


def test_the_arm64_guest_has_a_pmu(arm64):
    assert "inst_retired" in arm64.run("ls /sys/bus/event_source/devices/armv8*/events").stdout
