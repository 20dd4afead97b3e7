"""What the kernel's tracepoints cannot see, on kernels and cgroups that the host lacks."""

import json

import pytest

import harness

OPENS = "-e syscalls:sys_enter_openat"


@pytest.fixture(params=harness.KERNELS)
def guest(request, shared_guest):
    return shared_guest(harness.x86, request.param)


def test_a_string_that_is_not_in_memory_is_a_gap_where_it_decides(guest, build):
    filters = {'filename ~ "/etc/*"': (7, "partial"),
               '!(filename == "/etc/passwd")': (0, "partial"),
               'filename != "/etc/passwd"': (0, "partial"),
               '!(flags & 1 || !(filename ~ "/etc/*"))': (7, "partial"),
               '!(flags & 256) && filename ~ "/etc/*"': (7, "ok"),
               'flags & 256 || filename == "/x"': (100, "ok")}
    events = " ".join(f"{OPENS} --filter '{text}'" for text in filters)
    rows = guest.stat(f"{events} {OPENS} -- {build}/tests/cold_open 100 7")
    assert [(row["value"], row["status"]) for row in rows] == [*filters.values(), (107, "ok")]
    rows = guest.stat(f"{events} -- {build}/tests/cold_open 0 7")
    assert [(row["value"], row["status"]) for row in rows] == [
        (count, "ok") for count in (7, 0, 0, 7, 7, 0)]

    guest.run(f"pcollect record {OPENS} --filter 'filename ~ \"/etc/*\"' -- "
              f"{build}/tests/cold_open 100 7")
    (gap, *_) = json.loads(guest.run("pcollect report --summary --json").stdout)["gaps"]
    assert "not in memory" in gap["reason"]
