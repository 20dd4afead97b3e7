"""What a sample says besides its place: its cgroup, data address and a tracepoint's fields."""

import json
import re
from pathlib import Path

import pytest
from recording_support import samples
from viewing import EVERY_FAULT, samples_by

OPEN = "syscalls:sys_enter_openat"


def own_cgroup():
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return next((path for _, names, path in rows if "perf_event" in names), rows[-1][2])


def test_samples_name_their_cgroup_after_their_process_has_gone(pcollect):
    pcollect.run("record", *EVERY_FAULT, "-o", "perf.data", "-o", "live.jsonl", "--", "true")
    found = samples_by(pcollect, "cgroup")
    if list(found) == ["[unknown]"]:
        pytest.skip("this machine's cgroups are not mounted, or have no state for perf events")
    assert found == {own_cgroup(): len(samples(pcollect))}
    assert {row["cgroup"] for row in pcollect.rows("live.jsonl") if "pid" in row} == {own_cgroup()}


def test_data_addresses_on_request(pcollect):
    touch = ("import ctypes, mmap; m = mmap.mmap(-1, 4096); m[123] = 1;"
             "print(ctypes.addressof(ctypes.c_char.from_buffer(m)) + 123)")
    address = pcollect.run("record", "-d", *EVERY_FAULT, "--", "/usr/bin/python3", "-Sc", touch)
    assert hex(int(address.stdout)) in {sample["addr"] for sample in samples(pcollect)}
    assert "addresses = yes" in pcollect.run("report", "--config").stdout
    pcollect.run("record", *EVERY_FAULT, "--", "true")
    assert not any("addr" in sample for sample in samples(pcollect))


def test_a_system_calls_arguments_have_their_sign(pcollect):
    pcollect.run("record", "-e", OPEN, "-o", "perf.data", "-o", "live.jsonl", "--", "true")
    assert set(re.findall(r"dfd=(\S+)", pcollect.run("report", "--samples").stdout)) == {"-100"}
    for rows in samples(pcollect), pcollect.rows("live.jsonl"):
        assert {row["fields"]["dfd"] for row in rows if "pid" in row} == {-100}


def test_states_are_printed_as_the_kernel_prints_them(pcollect):
    pcollect.run("record", "-e", "sched:sched_switch", "--", "sleep", ".01")
    assert re.search(r"prev_comm=sleep .* prev_state=S ==> next_comm=",
                     pcollect.run("report", "--samples").stdout)
    assert any(sample["fields"]["prev_state"] == 1 and "prev_state=S" in sample["text"]
               for sample in samples(pcollect))


def test_kernel_functions_in_fields_are_named(pcollect):
    pcollect.run("record", "-e", "timer:hrtimer_start", "--", "sleep", ".01")
    assert "function=hrtimer_wakeup" in pcollect.run("report", "--samples").stdout


def test_a_format_that_may_divide_by_zero_is_listed_field_by_field(pcollect):
    pcollect.run("record", "--compress", "none", "-e", "sched:sched_switch", "--", "sleep", ".01")
    path, argument = pcollect.directory / "perf.data", b"REC->prev_comm, REC->prev_pid,"
    assert argument in path.read_bytes()
    hostile = b"REC->prev_comm, 1/0,".ljust(len(argument))
    path.write_bytes(path.read_bytes().replace(argument, hostile))
    assert "prev_state=1 " in pcollect.run("report", "--samples").stdout


def test_events_with_samples_come_first(pcollect):
    pcollect.run("record", "-e", f"syscalls:sys_enter_swapon,{OPEN}", "--", "true")
    lines = pcollect.run("report").stdout.splitlines()
    assert lines[0].startswith(OPEN)
    assert lines[-1].startswith("syscalls:sys_enter_swapon: 0 samples")


def test_perfs_harmless_flags(pcollect):
    assert pcollect.run("record", "-q", "-z", *EVERY_FAULT, "--", "true").stderr == ""
    plain = pcollect.run("report", "--json").stdout
    assert json.loads(plain.splitlines()[0])["samples"] > 0
    assert pcollect.run("report", "--json", "--stdio", "--no-children", "-q").stdout == plain
