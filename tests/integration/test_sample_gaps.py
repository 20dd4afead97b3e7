"""What a run's samples miss reaches the recording, JSON Lines, every report and every export."""

import gzip
import json
import os
import re
import signal
import time

import pytest

from recording_support import (WRITE, WRITES, Writer, finish, samples, stall, start_recorder,
                               summary)

root = pytest.mark.root
CPU = min(os.sched_getaffinity(0))
RELOADED = "a reload replaced the group's events"
ABSENT = "nothing:at_all is not sampled"


def reasons(pcollect, path="perf.data"):
    return [gap["reason"] for gap in summary(pcollect, path)["gaps"]]


def configure(pcollect, running, output="", group=""):
    pcollect.write("live.ini", f"""
        [event writes]
        spec = {WRITE}
        filter = fd == 77
        [group g]
        target = pid:{running.pid}
        period = 1
        {group or "events = writes"}
        [output file]
        format = perf
        {output}
        [output lines]
        format = jsonl
        path = lines.jsonl
        """.replace("        ", ""))


def reload(recorder, answer="reloaded"):
    recorder.send_signal(signal.SIGHUP)
    while answer not in (line := recorder.stderr.readline()):
        assert line


def test_a_gap_reaches_every_report_and_export(pcollect, source):
    path = source / "tests/fixtures/recordings/with-notes.data"
    result = summary(pcollect, path)
    (gap,) = result["gaps"]
    assert result["complete"] and (gap["group"], gap["reason"]) == ("g", RELOADED)
    assert [(e["samples"], e["count"], e.get("unsampled")) for e in result["events"]] \
        == [(5, 5, None), (0, 2000, 2000)]
    assert samples(pcollect, path)[-1]["time"] < gap["start"] <= gap["end"]
    texts = [pcollect.run("report", *flags, path).stdout for flags in ([], ["-g"], ["--summary"])]
    assert " 0 lost" not in texts[0] and "5 samples, some missing" in texts[0]
    texts += [pcollect.run("report", *flags, path).stderr for flags in (
        ["--json"], ["--samples"], ["--samples", "--format", "jsonl"], ["-o", "out.folded"],
        ["-o", "out.html"], ["-o", "out.pprof"])]
    texts.append((pcollect.directory / "out.html").read_text())
    texts.append(gzip.decompress((pcollect.directory / "out.pprof").read_bytes()).decode("latin-1"))
    for text in texts:
        assert RELOADED in text and "stand for only 0 of the 2,000 events" in text


def test_perf_passes_over_the_notes(perf, source):
    path = source / "tests/fixtures/recordings/with-notes.data"
    assert perf.run("script", "-F", "comm", "-i", path).split() == ["writer"] * 5


def test_a_recording_without_notes_has_no_count_and_no_gap(pcollect, source):
    result = summary(pcollect, source / "tests/fixtures/recordings/version-1.data")
    assert result["gaps"] == [] and [event["count"] for event in result["events"]] == [None, None]


@root
@pytest.mark.parametrize("compress", ["zstd", "none"])
def test_a_reload_that_replaces_a_group_is_a_gap(pcollect, perf, writer, compress):
    running = Writer(pcollect, writer)
    configure(pcollect, running, f"compress = {compress}")
    recorder = start_recorder(pcollect, "record", "-c", "live.ini")
    running.do(100)
    reload(recorder)
    before = time.time()
    configure(pcollect, running, f"compress = {compress}", "events = writes\nstack = fp")
    reload(recorder)
    after = time.time()
    running.do(20)
    last_line = finish(recorder).splitlines()[-1]
    assert "120 samples, some missing" in last_line and RELOADED in last_line
    result = summary(pcollect)
    (gap,) = result["gaps"]
    assert gap["reason"] == RELOADED and before < gap["start"] <= gap["end"] < after
    assert [(e["samples"], e["count"]) for e in result["events"]] == [(100, 100), (20, 20)]
    (line,) = [row for row in pcollect.rows("lines.jsonl") if "gap" in row]
    assert line["reason"] == RELOADED and line["start"] == pytest.approx(gap["start"], abs=1e-3)
    assert len(re.findall(r"fd(=77|: 0x0*4d)", perf.run("script", "-G", "-F", "tid,trace"))) == 120


@root
def test_a_lasting_gap_and_the_counts_survive_rotation_and_sigkill(pcollect, writer):
    running = Writer(pcollect, writer)
    configure(pcollect, running, "rotate_size = 16K\nkeep = 1000\ncompress = none",
              "events = writes, nothing:at_all\noptional = yes")
    recorder = start_recorder(pcollect, "record", "-c", "live.ini")

    def files():
        return sorted(pcollect.directory.glob("perf.data*"))

    def counted():
        found = [json.loads(pcollect.run("report", "--summary", "--json", path,
                                         status=None).stdout or '{"events":[]}')
                 for path in files()]
        return sum(event["count"] or 0 for result in found for event in result["events"])

    for total in (500, 1000):
        running.do(500)
        pcollect.wait_for(lambda: counted() == total)
    recorder.kill()
    recorder.wait()
    assert len(files()) > 1
    for path in files():
        result = summary(pcollect, path)
        (gap,) = result["gaps"]
        assert ABSENT in gap["reason"] and "unsampled" not in result["events"][0]
        assert all(gap["start"] < row["time"] <= gap["end"] for row in samples(pcollect, path))
    (line,) = [row for row in pcollect.rows("lines.jsonl") if "gap" in row]
    assert line["end"] is None and ABSENT in line["reason"]


@root
def test_top_names_a_gap(pcollect, writer):
    running = Writer(pcollect, writer)
    pcollect.write("top.ini", f"[group g]\ntarget = pid:{running.pid}\nsample = yes\n"
                   "events = cpu-clock, nothing:at_all\noptional = yes\n")
    shown = pcollect.run("top", "--plain", "-c", "top.ini", "--duration", "50ms").stdout
    assert ABSENT in shown and "some missing" in shown and "0 lost" not in shown


@root
def test_lost_maps_and_names_are_a_gap(pcollect, writer):
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", *WRITES, "-m", 1, "-p", running.pid)
    stall(pcollect, recorder)
    running.do(f"c{CPU}", *["f0"] * 100)
    last_line = finish(recorder).splitlines()[-1]
    assert "none lost" not in last_line and "maps and process names were lost" in last_line
    assert len(reasons(pcollect)) == 1


@root
def test_samples_that_stand_for_much_less_than_was_counted_say_so(pcollect, writer):
    """Each child ends before its first period does."""
    done = pcollect.run("record", *WRITES, "--period", 100, "-o", "perf.data", "-o", "lines.jsonl",
                        "--", writer, *["f50"] * 200)
    (event,) = summary(pcollect)["events"]
    assert event["count"] == 10000 and event["unsampled"] == 10000 - event["period"] > 2500
    notice = f"stand for only {event['period']:,} of the 10,000 events"
    assert notice in done.stderr and "none lost" not in done.stderr
    assert notice in pcollect.run("report").stdout
    assert [row["count"] for row in pcollect.rows("lines.jsonl") if "unsampled" in row][-1] == 10000


@root
@pytest.mark.parametrize("flags, orders, count", [
    (["--period", 100], [1050], 1050), (["--period", 1000], [999], 999),
    (["--period", 10], ["f95"] * 100, 9500), (["-a"], [1000, "t10"], 1010)])
def test_an_unfinished_period_is_no_cause_for_alarm(pcollect, writer, flags, orders, count):
    command = [pcollect.directory / f"w{os.getpid()}", *orders]
    command[0].symlink_to(writer)
    done = pcollect.run("record", "-e", WRITE, "--filter", f'fd == 77 && comm == "w{os.getpid()}"',
                        *flags, "--", "taskset", "-c", CPU, *command)
    result = summary(pcollect)
    assert "none lost" in done.stderr and not result["gaps"]
    assert result["events"][0]["count"] == count and "unsampled" not in result["events"][0]


@root
def test_a_clock_that_leaves_out_the_kernel_is_not_held_to_its_count(pcollect):
    done = pcollect.run("record", "-e", "cpu-clock:u", "--", "dd", "if=/dev/urandom",
                        "of=/dev/null", "bs=1M", "count=20", "status=none")
    (event,) = summary(pcollect)["events"]
    assert event["period"] < event["count"] / 2 and "missing" not in done.stderr


@root
def test_a_clock_period_that_the_kernel_would_raise_is_stored_as_the_real_one(pcollect, writer):
    done = pcollect.run("record", "-e", "cpu-clock", "--period", 1000, "--", writer, 20000)
    assert "every 10000 ns, not 1000" in done.stderr
    (event,) = summary(pcollect)["events"]
    assert event["period"] == event["samples"] * 10000 > 0
    accounted = (event["samples"] + event["lost"]) * 10000
    assert accounted >= event["count"] * 0.75 - 100000 or "stand for only" in done.stderr
    assert re.search(r"period\W+10000\b", pcollect.run("report", "--config").stdout)
