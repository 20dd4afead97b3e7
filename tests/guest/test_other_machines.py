"""Exact counts and recordings on a 32-bit machine, a big-endian one and the oldest kernel."""

import json
from collections import Counter
from pathlib import Path

import both_ways
import harness
import pytest

pytestmark = pytest.mark.slow

WRITE, ACCESS = "syscalls:sys_enter_pwrite64", "syscalls:sys_enter_faccessat"
LSEEK_ON_S390X = 19
MACHINES = {"arm32": (harness.arm32, "6.1"), "big-endian": (harness.big_endian, "6.1"),
            "oldest": (harness.x86, harness.OLDEST_KERNEL)}


@pytest.fixture(params=MACHINES)
def guest(request, shared_guest):
    guest = shared_guest(*MACHINES[request.param])
    guest.compile(Path(__file__).parent / "programs/known_writes.c")
    return guest


def test_counts_are_exact(guest):
    children = "sh -c './known_writes 300 & ./known_writes 200; wait'"
    rows = guest.stat(f"-e {WRITE} -e {WRITE}/name=large/ --filter 'count > 3' -- {children}")
    assert [(row["value"], row["status"]) for row in rows] == [(1000, "ok"), (500, "ok")]

    rows = guest.stat(f"-a --per cpu -e {WRITE} -- taskset 2 ./known_writes 70")
    assert {row["cpu"]: row["value"] for row in rows if row["value"]} == {1: 140}

    rows = guest.stat(f"-a --per comm -e {WRITE},page-faults -- ./known_writes 70")
    assert [(row["comm"], row["value"]) for row in rows
            if row["event"] == WRITE and row["value"]] == [("known_writes", 140)]


@pytest.mark.parametrize("way", ["user", "auto"])
def test_breakdowns_are_exact_past_32_bits(guest, way):
    rows = guest.stat(f"--aggregate {way} -e {WRITE} --by fd --sum count -e {ACCESS} --by dfd "
                      "-e latency:syscalls -- ./known_writes 100 2000000000")
    assert {row["status"] for row in rows} == {"ok"}
    values = {(row["event"], *row["by"].values()): row["value"] for row in rows}
    assert values[WRITE, 900] == 300 and values[WRITE, 901] == 200_000_000_000
    assert values[ACCESS, -100] == 100
    assert values["latency:syscalls", "pwrite64"] == 200


def test_a_recording_is_reported_here_as_it_was_seen_there(guest, pcollect):
    guest.run(f"pcollect record -e {WRITE},{ACCESS} -g -o perf.data -o live.jsonl "
              "-- ./known_writes 250; chmod a+r perf.data live.jsonl")
    report = pcollect.run("report", "--samples", "--json", guest.directory / "perf.data").stdout

    def samples(lines):
        keys = "time", "event", "pid", "tid", "cpu", "comm", "period", "fields"
        return [{key: line[key] for key in keys} for line in lines if "pid" in line]

    here = samples(map(json.loads, report.splitlines()))
    assert here == samples(guest.rows("live.jsonl"))
    assert {sample["comm"] for sample in here} == {"known_writes"}
    fields = Counter(tuple(sample["fields"].get(name) for name in ("fd", "buf", "count", "dfd"))
                     for sample in here)
    assert fields == {(900, "0x1234", 3, None): 250, (901, "0x1234", 70000, None): 250,
                      (None, None, None, -100): 250}


def test_both_ways_give_the_truth_on_a_big_endian_machine(shared_guest, source, monkeypatch):
    calls = both_ways.TRACEPOINTS[-1]
    assert calls.guard == f"id == {both_ways.LSEEK}"
    monkeypatch.setattr(calls, "guard", f"id == {LSEEK_ON_S390X}")
    guest = shared_guest(*MACHINES["big-endian"])
    program = guest.compile(source / "tests/programs/ways/scripted_hits.c", "-pthread")
    (guest.directory / "tests").mkdir()
    program.rename(guest.directory / "tests/scripted_hits")
    both_ways.compare(guest, guest.run, guest.directory, "command", 3, [0, 1],
                      fifos=f"/run/{guest.directory.name}")
