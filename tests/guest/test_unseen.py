"""What the kernel's tracepoints cannot see. On the host, a 32-bit program would be a gap for every
other test that watches the whole system."""

import json
import subprocess
from itertools import groupby

import pytest

import harness
from cgroup_tree import CgroupTree

OPENS = "-e syscalls:sys_enter_openat"
CALLS = "-e syscalls:sys_enter_getppid"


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
    assert "not in memory" in rows[0]["reason"]
    rows = guest.stat(f"{events} -- {build}/tests/cold_open 0 7")
    assert [(row["value"], row["status"]) for row in rows] == [
        (count, "ok") for count in (7, 0, 0, 7, 7, 0)]

    guest.run(f"pcollect record {OPENS} --filter 'filename ~ \"/etc/*\"' -- "
              f"{build}/tests/cold_open 100 7")
    (gap, *_) = json.loads(guest.run("pcollect report --summary --json").stdout)["gaps"]
    assert "not in memory" in gap["reason"]


@pytest.fixture
def old(shared_guest, source):
    """A guest with the 32-bit program calls32, and the FIFOs /run/in and /run/out."""
    guest = shared_guest(harness.x86, "6.12")
    subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-o", guest.directory / "calls32",
                    source / "tests/programs/sources/calls32.S"], check=True)
    guest.run("rm -f /run/in /run/out; mkfifo /run/in /run/out")
    return guest


def test_a_32_bit_program_that_starts_is_a_gap(old):
    for target in "", "-a":
        missed, raw = old.stat(f"{target} {CALLS},raw_syscalls:sys_enter -- "
                               "sh -c './calls32 </dev/null >/dev/null; true'")
        assert missed["status"] == "partial" and "32-bit" in missed["reason"]
        assert raw["status"] == "ok" and raw["value"] > 100
    old.run(f"pcollect record {CALLS} -- ./calls32 </dev/null >/dev/null")
    (gap,) = json.loads(old.run("pcollect report --summary --json").stdout)["gaps"]
    assert "32-bit" in gap["reason"]


def test_one_that_runs_already_matters_only_in_the_target(old):
    tree = CgroupTree(old, "old", "new")
    pid = old.run(f"{tree.inside('old', './calls32')} <>/run/in >/run/out & "
                  "head -c1 /run/out >/dev/null; echo $!").stdout.strip()
    expected = {f"-p {pid}": "partial", f"-t {pid}": "partial", "-a": "partial", "-p 1": "ok",
                f"-G {tree.label('old')}": "partial", f"-G {tree.label('new')}": "ok", "": "ok"}
    seen = {target: old.stat(f"{target} {CALLS} -- true")[0]["status"] for target in expected}
    old.run("echo >/run/in")
    assert seen == expected


def test_the_gap_lasts_as_long_as_a_child_of_it_and_no_longer(old):
    old.write("script", """
        await() {
            known=$(wc -l <counts.jsonl)
            until [ $(tail -n +$((known + 1)) counts.jsonl | grep -c '"status":"'$1) -ge 3 ]; do
                sleep 0.05
            done
        }
        await ok; ./calls32 fork <>/run/in >/dev/null; await partial; echo >/run/in; await ok""")
    old.run(f"pcollect stat {CALLS} -I 50 -o counts.jsonl -- sh script")
    rows = [json.loads(line) for line in old.run("cat counts.jsonl").stdout.splitlines()]
    assert [status for status, _ in groupby(row["status"] for row in rows)] == [
        "ok", "partial", "ok"]
    assert rows[-1]["total_status"] == "partial"
