"""`pcollect report`: shares, groups, sort keys, filters, call graphs and the list of samples."""

import collections
import os
import pty
import re
import shutil
import signal
import subprocess

import pytest
from viewing import EVERY_FAULT, FAULTS, USER_TIME, ending_in, folded, json_lines, samples_by

needs_perf = pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")


@pytest.fixture
def tasks(pcollect, build):
    pcollect.run("record", *EVERY_FAULT, "-g", "--", build / "tests/places", "tasks")
    return pcollect


@pytest.mark.parametrize("program, stack", [("shares", "fp"), ("shares_frameless", "dwarf"),
                                            ("shares_fixed", "dwarf")])
def test_known_shares(pcollect, build, program, stack):
    pcollect.run("record", *USER_TIME, "--call-graph", stack, "--", build / "tests" / program, 600)
    rows = {row["symbol"]: row for row in json_lines(pcollect, "-g")}
    for symbol, share in {"half": 0.5, "three_tenths": 0.3, "fifth": 0.2}.items():
        assert rows[symbol]["share"] == pytest.approx(share, abs=0.06)
    assert rows["right"]["total_share"] == pytest.approx(0.4, abs=0.06), "recursion counts once"

    stacks = folded(pcollect)
    recursion = ("main", "right", "right", "right")
    assert ending_in(stacks, *recursion, "three_tenths") >= rows["three_tenths"]["samples"] - 3
    assert ending_in(stacks, "main", "left", "half") / sum(stacks.values()) == pytest.approx(
        0.4, abs=0.06)
    if stack == "dwarf":
        assert max(stacks, key=stacks.get)[:2] == (program[:15], "_start")


def test_call_graphs(pcollect, build):
    pcollect.run("record", *USER_TIME, "-g", "--", build / "tests/shares", 300)
    callers = pcollect.run("report", "-g", "--sort", "sym", "--limit", 1).stdout
    found = re.search(r"% +[\d,]+  half\n +\|- *([\d.]+)% left\n +\| +main\n(?: +\|.*\n)*"
                      r" +`- *([\d.]+)% right\n +right\n +right\n +main\n", callers)
    assert found, callers
    assert [float(share) for share in found.groups()] == pytest.approx([40, 10], abs=7)

    callees = pcollect.run("report", "--callees", "--sort", "sym").stdout
    assert re.search(r"0  left\n +\|- *[\d.]+% half\n +`- *[\d.]+% fifth\n", callees), callees
    assert "fifth\n" not in pcollect.run("report", "--callees", "--min-percent", 30, "-n", 3).stdout


def perf_record(pcollect, *args):
    subprocess.run(["perf", "record", "-o", "perf.data", "-N", "--no-bpf-event", *args],
                   cwd=pcollect.directory, check=True, capture_output=True)


def perf_counts(pcollect):
    text = subprocess.run(["perf", "report", "--stdio", "--no-children", "-g", "none", "-t", "\t",
                           "-F", "sample,dso,sym"], cwd=pcollect.directory, check=True, text=True,
                          capture_output=True).stdout
    counts = collections.Counter()
    for count, symbol in re.findall(r"^ *(\d+) *\t.*\t\[.\] (.*?) *$", text, re.MULTILINE):
        counts[symbol.removesuffix("()")] += int(count)  # Debian 13's shows C++ parameters
    return counts


@needs_perf
@pytest.mark.parametrize("flags", [["-g"], ["-z"]])
def test_counts_equal_perfs(pcollect, build, flags):
    script = f"{build}/tests/shares 100; {build}/tests/places tasks; head -c 20M /dev/urandom | wc"
    # Without --buildid-mmap, perf misreads its maps while another test samples the whole system.
    perf_record(pcollect, "--buildid-mmap", "-e", "cpu-clock", *flags, "--", "sh", "-c", script)
    ours, theirs = samples_by(pcollect, "symbol"), perf_counts(pcollect)
    assert sum(ours.values()) == sum(theirs.values())
    # perf gives bare addresses where we give object+address, and misnames some linkage stubs.
    # Of a function's versions it may take an old one, which has a single @.
    named = {symbol: count for symbol, count in theirs.items()
             if not re.search(r"^0x|^0+$|@plt$|[^@]@[^@]|^_init$|\x1b|\^\[", symbol)}
    assert {"half", "three_tenths", "fifth"} <= set(named)
    assert {symbol: ours[symbol] for symbol in named} == named


def test_a_group_is_side_by_side(pcollect, build):
    pcollect.run("record", "-e", "{page-faults:u,minor-faults:u}", "--period", 1, "--",
                 build / "tests/places", "tasks")
    text = pcollect.run("report").stdout
    assert re.search(r"page-faults:u +Samples +minor-faults:u +Samples +Command +Object +Symbol",
                     text)
    assert re.search(rf"% +{FAULTS} +[\d.]+% +{FAULTS} +worker +places +in_thread\n", text)
    assert len(re.findall(r"^\S+: [\d,]+ samples, 0 lost$", text, re.MULTILINE)) == 2
    alone = pcollect.run("report", "-e", "minor-faults").stdout
    assert "page-faults" not in alone and "in_thread" in alone


@needs_perf
def test_perfs_groups_are_found_without_a_flag(pcollect, build):
    perf_record(pcollect, "-B", "-c", "1", "-e", "{page-faults:u,minor-faults:u},major-faults:u",
                build / "tests/places")
    text = pcollect.run("report").stdout
    assert re.search(r"page-faults:u +Samples +minor-faults:u +Samples +Command", text)
    assert re.search(r"\n\nmajor-faults:u: \d+ samples?, 0 lost\n", text)


def test_an_event_stays_one_across_reloads(pcollect, build):
    def configure(frequency):
        pcollect.write("run.ini", f"[group g]\nevents = cpu-clock:u\nfrequency = {frequency}\n"
                                  f"target = pid:{busy.pid}\n[output o]\nformat = perf\n"
                                  "path = perf.data\n")

    def sampled():
        text = pcollect.run("report", "--samples", status=None).stdout
        return set(re.findall(r": (\d+) cpu-clock", text))

    with subprocess.Popen([build / "tests/shares"]) as busy:
        try:
            configure(1000)
            collector = pcollect.start("-c", "run.ini")
            pcollect.wait_for(lambda: "1000000" in sampled())
            configure(2000)
            collector.send_signal(signal.SIGHUP)
            pcollect.wait_for(lambda: "500000" in sampled())
        finally:
            busy.kill()
    assert collector.wait() == 0
    total = len(json_lines(pcollect, "--samples"))
    assert pcollect.run("report").stdout.startswith(f"cpu-clock:u: {total:,} samples")
    assert sum(folded(pcollect).values()) == total


def test_sort_keys(tasks):
    rows = {row["symbol"]: row for row in json_lines(tasks, "--sort", "comm,pid,tid,dso,sym")}
    thread, child = rows["in_thread"], rows["in_child"]
    assert (thread["comm"], thread["dso"], child["comm"]) == ("worker", "places", "places")
    assert thread["pid"] != thread["tid"] and child["pid"] == child["tid"] != thread["pid"]
    totals = {key: sum(samples_by(tasks, key).values()) for key in ("comm", "dso", "cpu", "symbol")}
    assert len(set(totals.values())) == 1
    assert re.search(r"Symbol +PID +Command\n", tasks.run("report", "-s", "sym,pid,comm").stdout)


def test_filters(tasks):
    samples = json_lines(tasks, "--samples")
    thread = next(sample for sample in samples if sample["symbol"] == "in_thread")
    for flags in (["--comm", "worker"], ["--tid", thread["tid"]], ["-p", f"1,{thread['pid']}"]):
        counts = samples_by(tasks, "symbol", *flags)
        assert counts["in_thread"] == FAULTS and "in_child" not in counts
    assert f"of {len(samples):,} samples" in tasks.run("report", "--comm", "worker").stdout
    assert "no sample matches" in tasks.run("report", "--comm", "nobody").stderr

    times = re.findall(r" (\d+\.\d+): ", tasks.run("report", "--samples").stdout)
    start, end = times[len(times) // 3], times[len(times) // 2]
    inside = sum(float(start) <= float(time) < float(end) for time in times)
    assert sum(samples_by(tasks, "comm", "--time", f"{start},{end}").values()) == inside
    parts = [samples_by(tasks, "comm", "--time", span) for span in (",+0.001", "+0.001,")]
    assert all(parts) and sum((parts[0] + parts[1]).values()) == len(samples)
    since = samples_by(tasks, "comm", "--time", f"{thread['time'] - 2e-6:.6f},")
    assert 0 <= sum(since.values()) - (len(samples) - samples.index(thread)) < 10


def test_samples_are_listed_in_time_order(pcollect, build):
    program = build / "tests/shares"
    pcollect.run("record", *USER_TIME, "-g", "--", "sh", "-c", f"{program} 60 & {program} 60; wait")
    samples = json_lines(pcollect, "--samples")
    assert [sample["time"] for sample in samples] == sorted(sample["time"] for sample in samples)
    assert ["fifth", "left", "main"] in [sample["stack"][:3] for sample in samples]
    text = pcollect.run("report", "--samples").stdout
    assert text.count("\n\n") == len(samples)
    assert re.search(r"^shares \d+/\d+ (\[\d+\] )?\d+\.\d{6}: 500000 cpu-clock:u:\n"
                     r"\t[0-9a-f]+ fifth\+0x[0-9a-f]+ \(shares\)\n\t[0-9a-f]+ left\+", text, re.M)
    assert pcollect.run("report", "--samples", "--no-stacks").stdout.count("\n") == len(samples)


@pytest.mark.root
def test_tracepoint_fields_are_decoded(pcollect):
    pcollect.run("record", "-e", "syscalls:sys_enter_write,sched:sched_process_exec", "--period", 1,
                 "--", "/bin/dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=50", "status=none")
    text = pcollect.run("report", "--samples").stdout
    assert len(re.findall(r"sys_enter_write: .*fd=(0x)?1 buf=0x[0-9a-f]+ count=7 ", text)) == 50
    assert "sched_process_exec: filename=/bin/dd pid=" in text
    writes = json_lines(pcollect, "--samples", "-e", "syscalls:sys_enter_write")
    assert [sample["fields"]["count"] for sample in writes] == [7] * 50


def test_a_long_read_shows_progress_only_on_a_terminal(tasks):
    recording = (tasks.directory / "perf.data").read_bytes()
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    fifo = tasks.directory / "fifo"
    os.mkfifo(fifo)
    process = tasks.start("report", fifo, stdout=subprocess.PIPE, stderr=theirs)
    round_record = (68).to_bytes(4, "little") + bytes([0, 0, 8, 0])
    with open(fifo, "wb", buffering=0) as pipe:
        pipe.write(recording)

        def shows_progress():
            pipe.write(round_record * 8192)
            try:
                return b"\rReading: " in os.read(ours, 4096)
            except BlockingIOError:
                return False

        tasks.wait_for(shows_progress)
    assert b"in_thread" in process.communicate()[0]
    os.close(ours)
    os.close(theirs)
    assert tasks.run("report").stderr == ""


def test_a_cut_recording_gives_what_it_has(pcollect, build):
    pcollect.run("record", *EVERY_FAULT, "--compress", "none", "--", build / "tests/places")
    whole = sum(samples_by(pcollect, "comm").values())
    path = pcollect.directory / "perf.data"
    path.write_bytes(path.read_bytes()[:-3003])
    assert 0 < sum(samples_by(pcollect, "comm").values()) < whole
    assert "incomplete" in pcollect.run("report").stderr


def test_outputs_that_fail(tasks):
    assert "No space left" in tasks.run("report", "--samples", "-o", "/dev/full", status=1).stderr
    before = (tasks.directory / "perf.data").read_bytes()
    assert "overwrite the recording" in tasks.run("report", "-o", "./perf.data", status=2).stderr
    assert (tasks.directory / "perf.data").read_bytes() == before
    kept = tasks.write("kept.html", "old")
    tasks.run("report", "missing.data", "-o", kept, status=None)
    tasks.run("report", "-e", "typo", "-o", kept, status=2)
    assert kept.read_text() == "old"


def test_wrong_flags_name_the_cause(tasks):
    for flags, cause in [("--sort sim", "'sim' is not one of"), ("--time 3", "START,END"),
                         ("--time 3,2", "ends before it starts"), ("--pid x", "list of ids"),
                         ("--format svg", "'svg' is not one of"), ("--limit -1", "number of rows"),
                         ("-e cycles", "only page-faults:u"), ("--min-percent 101", "0 and 100"),
                         ("--samples --header", "cannot be used with"),
                         ("--samples --format html", "in that format"),
                         ("--summary --pid 1", "does not apply"), ("--symfs nowhere", "nowhere")]:
        assert cause in tasks.run("report", *flags.split(), status=2).stderr
