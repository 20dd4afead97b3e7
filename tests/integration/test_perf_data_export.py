"""`report -o OUT.data`, and the perf commands that cannot read a pipe's layout."""

import os
import re
import struct

import pytest
from recording_support import WRITE, WRITES, counts, header, samples, summary

SCHEDULER = ["sched:sched_switch", "sched:sched_wakeup", "sched:sched_wakeup_new",
             "sched:sched_stat_runtime"]


def record_writes(pcollect, writer, path, count, *flags):
    pcollect.run("record", *WRITES, *flags, "-o", path, "--", writer, input=f"{count}\n")


def record_work(pcollect, writer, path):
    pcollect.run("record", "-e", "cpu-clock:u", "--period", "20000", "-o", path, "--", writer,
                 input="200000\n")


def test_an_export_reads_as_its_recording_does(pcollect, writer, perf):
    record_writes(pcollect, writer, "a.data", 300, "-g")
    pcollect.run("report", "a.data", "-o", "out.data")
    exported = pcollect.directory / "out.data"
    assert struct.unpack_from("=8sQ", exported.read_bytes()) == (b"PERFILE2", 104)
    assert exported.stat().st_mode & 0o777 == 0o600
    assert counts(pcollect, "out.data") == (300, 0)
    assert summary(pcollect, "out.data") == summary(pcollect, "a.data")
    assert header(pcollect, "out.data") == header(pcollect, "a.data")
    assert samples(pcollect, "out.data") == samples(pcollect, "a.data")
    assert perf.script("event", "out.data") == [[WRITE + ":"]] * 300


def test_perf_sched_latency_reads_an_export(pcollect, perf):
    events = [word for name in SCHEDULER for word in ("-e", name)]
    pcollect.run("record", "-a", *events, "--", "sh", "-c", "sleep 0.01; sleep 0.01")
    pcollect.run("report", "-o", "out.data")
    table = perf.run("sched", "-i", "out.data", "latency")
    assert re.search(r"^ +sleep:\S+ +\| +[\d.]+ ms \| +[1-9]", table, re.M), table


def test_perf_diff_and_annotate_read_exports(pcollect, writer, perf):
    for name in "ab":
        record_work(pcollect, writer, f"{name}.data")
        pcollect.run("report", f"{name}.data", "-o", f"{name}-out.data")
    difference = perf.run("diff", "a-out.data", "b-out.data")
    assert re.search(r"^ +[\d.]+% +[-+][\d.]+% +writer +\[\.\] inner_write$", difference,
                     re.M), difference
    listing = perf.run("annotate", "--stdio", "-i", "a-out.data", "-s", "inner_write")
    shares = re.findall(r"^ +(\d+\.\d\d) +: +[0-9a-f]+:", listing, re.M)
    assert sum(map(float, shares)) == pytest.approx(100, abs=0.5), listing


@pytest.mark.parametrize("perf_program", ["system"], indirect=True)
def test_perf_trace_reads_an_export(pcollect, writer, perf):
    if "version 6.12" in perf.run("--version"):
        pytest.skip("perf 6.12 crashes in `trace -i`, on its own recordings too")
    pcollect.run("record", "-e", "raw_syscalls:sys_enter", "-e", "raw_syscalls:sys_exit", "--",
                 writer, input="25\n")
    pcollect.run("report", "-o", "out.data")
    perf.run("trace", "-i", "out.data", "-o", "trace.txt")
    assert len(re.findall(r"write\(fd: 77", (pcollect.directory / "trace.txt").read_text())) == 25


def test_several_recordings_make_one_export(pcollect, writer, perf):
    record_writes(pcollect, writer, "a.data", 30)
    perf.run("record", "-B", "-N", "-e", WRITE, "--filter", "fd == 77", "-o", "b.data", "--",
             writer, input="40\n")
    record_writes(pcollect, writer, "c.data", 50, "-e", "syscalls:sys_enter_exit_group")
    pcollect.run("report", "a.data", "b.data", "c.data", "-o", "out.data")
    assert summary(pcollect, "out.data")["complete"]
    lines = perf.script("comm,event", "out.data")
    assert lines == [["writer", WRITE + ":"]] * 120 + [["writer", "syscalls:sys_enter_exit_group:"]]
    assert samples(pcollect, "out.data") == samples(pcollect, "a.data", "b.data", "c.data")


def test_perf_gives_each_exported_run_its_own_values(pcollect, writer, perf):
    for path, count in ("a.data", 30), ("b.data", 50):
        pcollect.run("record", "-e", f"{{{WRITE},syscalls:sys_exit_write}}:S", "-e",
                     "{page-faults,minor-faults}", "-o", path, "--", writer, input=f"{count}\n")
    pcollect.run("report", "a.data", "b.data", "-o", "out.data")
    expected = sum(summary(pcollect, path)["events"][0]["period"] for path in ("a.data", "b.data"))
    assert summary(pcollect, "out.data")["events"][0]["period"] == expected >= 80
    assert sum(int(period) for period, event in perf.script("period,event", "out.data")
               if event == WRITE + ":") == expected


def test_the_export_of_a_cut_off_recording_is_incomplete_too(pcollect, writer):
    record_writes(pcollect, writer, "a.data", 300, "--compress", "none")
    os.truncate(pcollect.directory / "a.data", (pcollect.directory / "a.data").stat().st_size - 9)
    assert "incomplete" in pcollect.run("report", "a.data", "-o", "out.data").stderr
    exported = summary(pcollect, "out.data")
    assert not exported["complete"] and exported["events"][0]["samples"] == 300


@pytest.mark.parametrize("flags, message", [
    (["--format", "perf"], "give -o PATH"),
    (["--format", "perf", "-o", "-"], "needs a file of its own"),
    (["-o", "perf.data"], "would overwrite the recording"),
    (["-o", "out.data", "--comm", "x"], "--comm does not apply"),
    (["-o", "out.data", "--summary"], "--summary cannot be written in that format")])
def test_an_export_that_cannot_be_made_is_refused(pcollect, writer, flags, message):
    record_writes(pcollect, writer, "perf.data", 3)
    done = pcollect.run("report", *flags, status=None)
    assert done.returncode != 0 and message in done.stderr
    assert counts(pcollect) == (3, 0)
