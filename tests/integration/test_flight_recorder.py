"""keep_last: what dumps hold, what sets them off, and what is refused."""

import csv
import gzip
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from recording_support import WRITE, WRITES, Writer, finish, samples, summary

CONFIG = """
[group calls]
target = pid:{pid}
events = writes
{group}
[event writes]
spec = syscalls:sys_enter_write
filter = fd == 77
{event}
[output dumps]
{output}
"""


def dumps(pcollect, path="perf.data"):
    dated = re.compile(re.escape(path) + r"\.\d{8}T\d{6}\.\d{3}Z")
    return sorted(file for file in pcollect.directory.iterdir() if dated.fullmatch(file.name))


def await_dump(pcollect, number, path="perf.data"):
    return pcollect.wait_for(lambda: dumps(pcollect, path)[number - 1:])[0]


def dump(pcollect, process, path="perf.data"):
    number = len(dumps(pcollect, path)) + 1
    process.send_signal(signal.SIGUSR2)
    return await_dump(pcollect, number, path)


def start(pcollect, *args, path="perf.data"):
    """A recorder writes nothing when it starts, so a first dump shows that it has."""
    process = pcollect.start(*args, stderr=subprocess.PIPE, text=True)
    status = Path(f"/proc/{process.pid}/status")
    pcollect.wait_for(lambda: process.poll() is not None or int(re.search(
        r"SigBlk:\s*(\w+)", status.read_text())[1], 16) >> (signal.SIGUSR2 - 1) & 1)
    assert process.poll() is None, process.stderr.read()
    dump(pcollect, process, path).unlink()
    return process


def configure(pcollect, writer, output, group="", event=""):
    return pcollect.write("recorder.ini", CONFIG.format(pid=writer.pid, group=group, event=event,
                                                        output=output))


def functions(pcollect, path, *flags):
    folded = pcollect.run("report", "--format", "folded", *flags, path).stdout
    return set(re.split(r"[;\n ]", folded))


@pytest.fixture
def source_of_writes(pcollect, writer):
    return Writer(pcollect, writer)


@pytest.mark.root
def test_a_dump_has_exactly_its_stretch_and_names_from_long_before(pcollect, writer, perf):
    program = shutil.copy(writer, pcollect.directory / "gone")
    source = Writer(pcollect, program)
    process = start(pcollect, "record", *WRITES, "-g", "-p", source.pid, "--keep-last", "1s")
    source.do(70)
    time.sleep(1.05)
    assert not list(pcollect.directory.glob("*perf.data*"))
    source.do(800, "f100")
    Path(program).unlink()
    file = dump(pcollect, process)
    told = summary(pcollect, file)
    assert told["complete"] and told["dump_cause"] == "SIGUSR2" and told["gaps"] == []
    assert [(event["samples"], event["count"]) for event in told["events"]] == [(900, 900)]
    assert {sample["comm"] for sample in samples(pcollect, file)} == {"gone"}
    assert {"outer_loop", "main"} <= functions(pcollect, file)
    assert "Dumped because of: SIGUSR2" in pcollect.run("report", file).stdout
    assert perf.run("script", "-G", "-F", "comm", "-i", file).split() == ["gone"] * 900
    assert file.stat().st_mode & 0o777 == 0o600
    said = finish(process)
    assert f"to {file.name}: SIGUSR2" in said and "to perf.data and any dated dumps\n" in said
    assert summary(pcollect)["dump_cause"] == "the run ended"


@pytest.mark.root
def test_the_shipped_config_catches_one_spike(pcollect, source, build):
    date = float(pcollect.run(
        "-c", source / "config/slow-writes.ini", "--set", "output spikes.keep_last=600ms", "--set",
        "output spikes.dump_after=200ms", "--", build / "tests/spike", 1000, 600).stdout)
    (file,) = dumps(pcollect, "slow-writes.data")
    assert re.fullmatch(r"writes.p99 > 50ms \(writes.p99 = [\d.]+ m?s.*\)",
                        summary(pcollect, file)["dump_cause"])
    waits = functions(pcollect, file, "-e", "off-cpu")
    assert {"early_work", "planted_spike", "late_work"} <= waits
    times = [sample["time"] for sample in samples(pcollect, file)]
    assert date - 0.61 < min(times) < date < max(times) < min(times) + 0.801


@pytest.mark.root
def test_a_profile_has_the_names_of_a_program_that_has_gone(pcollect, writer):
    program = shutil.copy(writer, pcollect.directory / "gone")
    process = start(pcollect, "record", *WRITES, "-g", "--keep-last", "1min", "--format", "pprof",
                    "-o", "out.pb.gz", "--", "sh", "-c",
                    "while [ ! -e go ]; do sleep 0.01; done; ./gone 100; touch ran; exec sleep 60",
                    path="out.pb.gz")
    pcollect.write("go", "")
    pcollect.wait_for((pcollect.directory / "ran").exists)
    dump(pcollect, process, "out.pb.gz")
    Path(program).unlink()
    profile = gzip.decompress(dump(pcollect, process, "out.pb.gz").read_bytes())
    assert b"outer_loop" in profile and b"SIGUSR2" in profile
    finish(process, 128 + signal.SIGINT)


@pytest.mark.root
def test_flags_that_sample_count_what_their_trigger_names(pcollect, writer):
    pcollect.run("record", *WRITES, "--keep-last", "1min", "--dump-on", f"{WRITE} > 99", "-o",
                 "out.jsonl", "--", writer, 100)
    (file,) = dumps(pcollect, "out.jsonl")
    rows = pcollect.rows(file.name)
    assert [row["fields"]["count"] for row in rows] == list(range(1, 101))
    assert rows[0]["labels"] == {"dump_cause": f"{WRITE} > 99 ({WRITE} = 100)"}


@pytest.mark.root
def test_values_in_samples_start_from_zero(pcollect, source_of_writes):
    process = start(pcollect, "record", "-e", f"{{{WRITE},syscalls:sys_exit_write}}:S", "-t",
                    source_of_writes.pid, "--keep-last", "500ms", "--no-names")
    source_of_writes.do(500)
    time.sleep(0.55)
    source_of_writes.do(30)
    leader = summary(pcollect, dump(pcollect, process))["events"][0]
    assert (leader["samples"], leader["period"]) == (31, 31)  # with the program's answer


@pytest.mark.root
def test_a_dump_that_is_cut_short_says_so(pcollect, writer):
    done = pcollect.run("record", *WRITES, "--keep-last", "1min", "--keep-size", "1M", "-m", "16M",
                        "--", "taskset", "-c", 0, writer, 50000)
    told = summary(pcollect)
    assert "cut short" in told["dump_cause"] and "cut short" in done.stderr
    assert [gap["reason"] for gap in told["gaps"]] == ["keep_size had no room for more"]
    sizes = [sample["fields"]["count"] for sample in samples(pcollect)]
    assert 1000 < len(sizes) < 20000 and sizes == list(range(50001 - len(sizes), 50001))


@pytest.mark.root
def test_each_format_dumps_its_counts(pcollect, source_of_writes, build):
    names = ["out.jsonl", "out.csv", "out.txt"]
    start(pcollect, "stat", *WRITES, "--histogram", "count", "--by", "fd", "-I", 20, "-p",
          source_of_writes.pid, "--keep-last", "1s", "--dump-on", f"{WRITE}.max > 899",
          *[word for name in names for word in ("-o", name)], path="out.txt")
    for name in names[:2]:
        await_dump(pcollect, 1, name).unlink()
    source_of_writes.do(70)
    time.sleep(1.05)
    source_of_writes.do(900)
    jsonl, sheet, table = (await_dump(pcollect, 1, name) for name in names)
    cause = f"{WRITE}.max > 899 ({WRITE}.max = 900, fd = 77)"
    rows = pcollect.rows(jsonl.name)
    assert sum(row["value"] for row in rows) == 900
    assert sum(row["histogram"]["sum"] for row in rows) == 900 * 901 // 2
    assert rows[-1]["labels"]["dump_cause"] == cause and rows[-1]["time"] - rows[0]["time"] < 1
    rows = list(csv.DictReader(sheet.open()))
    assert sum(int(row["value"]) for row in rows) == 900 and rows[0]["labels.dump_cause"] == cause
    assert cause in table.read_text()


def test_a_trigger_that_stays_true_dumps_once_and_overwrites_nothing(pcollect):
    for runs in 1, 2:
        pcollect.run("stat", "-e", "task-clock", "-I", 10, "-o", "out.jsonl", "--keep-last", "50ms",
                     "--dump-on", "task-clock >= 0 or task-clock > 1s", "--", "sleep", 0.3)
        assert len(dumps(pcollect, "out.jsonl")) == runs
    assert not list(pcollect.directory.glob(".*"))


def test_no_dump_is_lost_however_its_threads_take_turns(pcollect, build):
    env = {**os.environ, "LD_PRELOAD": str(build / "tests/jitter.so"),
           "ASAN_OPTIONS": "verify_asan_link_order=0"}
    for _ in range(40):
        pcollect.run("stat", "-e", "task-clock", "-o", "out.jsonl", "--keep-last", "1min", "--",
                     "true", env=env)
        assert [row["event"] for row in pcollect.rows("out.jsonl")] == ["task-clock"]


@pytest.mark.root
def test_a_trigger_that_flaps_is_held_back(pcollect, source_of_writes):
    config = configure(pcollect, source_of_writes, "path = out.jsonl\nkeep_last = 1min\n"
                       "dump_on = writes > 0", "interval = 10ms")
    process = start(pcollect, "-c", config, path="out.jsonl")
    for _ in range(12):
        source_of_writes.do(5)
        time.sleep(0.03)
    finish(process)
    assert 1 <= len(dumps(pcollect, "out.jsonl")) <= 2
    assert sum(row["value"] for row in pcollect.rows("out.jsonl")) == 60


def test_a_gap_from_long_before_is_cut_to_the_stretch(pcollect):
    config = """
        [group g]
        events = cpu-clock, no-such-event
        optional = yes
        frequency = 99
        [output]
        path = perf.data
        keep_last = 100ms
    """
    pcollect.run("-c", pcollect.write("gap.ini", config), "--", "sleep", 0.4)
    (gap,) = summary(pcollect)["gaps"]
    assert "no-such-event is not sampled" in gap["reason"]
    assert gap["end"] - gap["start"] == pytest.approx(0.1, abs=0.01)


def test_snapshot_dumps_in_a_format_built_for_the_first_release(pcollect, source):
    released = source / "tests/fixtures/abi-1.0"
    subprocess.run(["cc", "-shared", "-fPIC", f"-I{released}", "-o", "influx.so",
                    released / "examples/line_output.c"], cwd=pcollect.directory, check=True)
    os.mkfifo(pcollect.directory / "ctl")
    pcollect.run("stat", "--plugin", "./influx.so", "--format", "influx", "-o", "out", "-e",
                 "task-clock", "-I", 10, "--keep-last", "1min", "--dump-after", "1h", "--control",
                 "fifo:ctl", "--", "sh", "-c", "echo snapshot > ctl; sleep 0.1")
    (file,) = dumps(pcollect, "out")
    lines = file.read_text().splitlines()
    assert lines and all("task-clock" in line and "snapshot" in line for line in lines)


def test_keep_removes_only_this_runs_oldest_dumps(pcollect):
    earlier = pcollect.write("out.csv.20200101T000000.000Z", "earlier")
    process = start(pcollect, "stat", "-e", "task-clock", "-o", "out.csv", "--keep-last", "1s",
                    "--set", "output stat.keep=2", "--", "sleep", 60, path="out.csv")
    made = []
    for _ in range(3):
        process.send_signal(signal.SIGUSR2)
        made += pcollect.wait_for(lambda: set(dumps(pcollect, "out.csv")) - {earlier, *made})
    finish(process, 128 + signal.SIGINT)
    assert dumps(pcollect, "out.csv") == [earlier, *made[1:]]


@pytest.mark.root
@pytest.mark.parametrize("path, group",
                         [("out.data", "period = 1"), ("out.csv", "interval = 20ms")])
def test_reloads_keep_what_is_held(pcollect, source_of_writes, path, group):
    def reload(output, event=""):
        configure(pcollect, source_of_writes, f"path = {path}\n{output}", group, event)
        process.send_signal(signal.SIGHUP)
        return next(line for line in process.stderr if re.match("pcollect: reload", line))

    def writes_in(file):
        if path == "out.csv":
            return sum(int(row["value"]) for row in csv.DictReader(file.open()))
        return sum(event["samples"] for event in summary(pcollect, file)["events"])

    config = configure(pcollect, source_of_writes, f"path = {path}\nkeep_last = 1min", group)
    process = start(pcollect, "-c", config, path=path)
    source_of_writes.do(100)
    assert "reload failed" in reload("keep_last = 2min\ndump_on = wrong")
    changed = "by = fd" if path == "out.csv" else "spec = syscalls:sys_enter_pwrite64"
    assert "reloaded" in reload("keep_last = 2min", changed)
    source_of_writes.do(20)
    assert not list(pcollect.directory.glob("out*"))
    assert "reloaded" in reload("")
    source_of_writes.do(3)
    finish(process)
    (file,) = dumps(pcollect, path)
    assert (writes_in(file), writes_in(pcollect.directory / path)) == (120, 3)


def test_a_dump_that_cannot_be_written_fails_the_run(pcollect):
    (pcollect.directory / "sub").mkdir()
    process = pcollect.start("stat", "-e", "task-clock", "-o", "sub/out.csv", "--keep-last", "1s",
                             "--", "sh", "-c", "mv sub moved; kill -USR2 $PPID; read line",
                             stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert "a dump is lost: cannot write a dump of sub/out.csv" in process.stderr.readline()
    (pcollect.directory / "moved").rename(pcollect.directory / "sub")
    assert "incomplete" in process.communicate("\n")[1] and process.returncode == 1
    assert "task-clock" in (pcollect.directory / "sub/out.csv").read_text()


GROUPS = """
[group a]
events = task-clock, page-faults
[group b]
events = task-clock, minor-faults
interval = 2s
[group profile]
events = cpu-clock
frequency = 99
[output dumps]
path = out.data
"""


def test_only_the_group_of_a_trigger_does_without_an_output(pcollect):
    pcollect.write("two.ini", GROUPS + "keep_last = 1s\ndump_on = a.task-clock > 1e15")
    said = pcollect.run("-c", "two.ini", "--", "true").stderr
    assert "minor-faults" in said and "page-faults" not in said and not dumps(pcollect, "out.data")


@pytest.mark.parametrize("keys, message", [
    ("dump_on = page-faults > 1", "bad.ini:12: dump_on needs keep_last"),
    ("keep_last = 10", "needs a unit"),
    ("keep_last = 0", "more than 0"),
    ("keep_last = 1s\nkeep_size = 1K", "at least 1M"),
    ("keep_last = 1s\nrotate_age = 1h", "rotate_age cannot be used with keep_last"),
    ("keep_last = 1s\ndump_on = page-fault > 1", "bad.ini:13: bad trigger.*mean 'page-faults"),
    ("keep_last = 1s\ndump_on = cpu-clock > 1", "no group counts"),
    ("keep_last = 1s\ndump_on = page-faults >", "missing at the end"),
    ("keep_last = 1s\ndump_on = page-faults > 5M", "a number such as"),
    ("keep_last = 1s\ndump_on = page-faults.p99 > 1", "not a histogram"),
    ("keep_last = 1s\ndump_on = task-clock > 1", "write a.task-clock"),
    ("keep_last = 5s\ndump_on = page-faults > minor-faults", "different groups"),
    ("keep_last = 1s\ndump_on = b.task-clock > 1", "longer than keep_last"),
    ("keep_last = 1s\ndump_on = 2 > 1", "never change"),
])
def test_a_wrong_key_is_refused_before_anything_runs(pcollect, keys, message):
    pcollect.write("bad.ini", GROUPS + keys)
    for subcommand in [], ["check"]:
        done = pcollect.run(*subcommand, "-c", "bad.ini", "--", "touch", "ran", status=2)
        assert re.search(message, done.stderr), done.stderr
    assert [file.name for file in pcollect.directory.iterdir()] == ["bad.ini"]


@pytest.mark.parametrize("flags, message", [
    ("stat --keep-last 1s", "--keep-last needs an -o"),
    ("stat --keep-last 1s -o -", "regular file"),
    ("stat --keep-last 1s -o /dev/null", "regular file"),
    ("stat --keep-last 1s -o out.csv -r 3", "repeat"),
    ("record --dump-on page-faults>1", "needs keep_last"),
    ("record --keep-last 1s --dump-on page-fault>1", "page-faults"),
    ("record --keep-last 1s --dump-on a --dump-on b", "given twice"),
])
def test_a_wrong_flag_is_refused_before_anything_runs(pcollect, flags, message):
    assert message in pcollect.run(*flags.split(), "--", "touch", "ran", status=2).stderr
    assert not list(pcollect.directory.iterdir())
