"""Recordings as files: what perf makes of ours and we of perf's, damage, rotation and configs."""

import json
import os
import re
import resource
import signal
import stat
import struct
import subprocess
import time
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from recording_support import (COMPRESSED, WRITE, WRITES, Writer, counts, finish, header,
                               records_of, samples, start_recorder, summary)

root = pytest.mark.root
FAULTS = ["-e", "page-faults:u", "--period", 1]


@root
@pytest.mark.parametrize("compress", ["zstd", "none"])
def test_perf_reads_counts_fields_symbols_and_groups(pcollect, perf, writer, compress):
    pcollect.run("record", "-g", "--compress", compress, "-e", "sched:sched_process_exec",
                 "-e", f"{{{WRITE},syscalls:sys_exit_write}}", "--", writer, 5000, "f25")
    lines = perf.run("script", "-F", "comm,event,trace", "-G").splitlines()
    assert Counter(line.split()[1] for line in lines) == {
        "sched:sched_process_exec:": 1, f"{WRITE}:": 5025, "syscalls:sys_exit_write:": 5025}
    assert {line.split()[0] for line in lines} == {"writer"} and f"filename={writer}" in lines[0]
    sizes = [int(re.search(r"count(?:=|: )(\w+)", line)[1], 0) for line in lines[1::2]]
    assert sizes == [*range(1, 5001), *range(1, 26)]
    assert perf.run("script", "-F", "ip,sym").count("outer_loop") == 2 * 5025

    report = perf.run("report", "--header", "--group", "--stdio", "--no-children", "-g", "none",
                      "-n", "--sort", "comm")
    assert f"hostname : {os.uname().nodename}" in report and str(writer) in report
    assert f"group: record{{{WRITE},syscalls:sys_exit_write}}" in report
    assert re.search(r"100.00% +100.00% +5025 +5025 +writer", report), report


@root
def test_perf_names_the_kernels_symbols_and_those_of_a_running_process(pcollect, perf, writer):
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", "-e", "sched:sched_process_fork", "-g",
                              *WRITES, "-p", running.pid)
    running.do("f1")
    finish(recorder)
    frames = {tuple(words[1:]) for words in perf.script("ip,sym,dso")}
    assert {("kernel_clone", "([kernel.kallsyms])"), ("obey", f"({writer})")} <= frames


@root
def test_perf_unwinds_our_stack_copies(pcollect, perf, writer):
    """They start outside libc, which perf 6.12 cannot unwind if its debug file is installed."""
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", "-e", f"uprobe:{writer}:inner_write",
                              "--call-graph", "dwarf", "-t", running.pid)
    running.do(3)
    finish(recorder)
    report = perf.run("report", "--stdio", "--no-children", "-g", "folded,0,callee,count")
    assert "\n3 inner_write;outer_loop;obey;main;" in report


@root
def test_perf_gives_each_member_of_a_leaders_samples_its_share(pcollect, perf, writer):
    running = Writer(pcollect, writer)
    running.do(f"c{min(os.sched_getaffinity(0))}")
    recorder = start_recorder(pcollect, "record", "-t", running.pid, "--period", 10,
                              "-e", f"{{{WRITE},syscalls:sys_exit_write}}:S")
    running.do(99)
    finish(recorder)
    assert Counter(map(tuple, perf.script("period,event"))) == {
        ("10", f"{WRITE}:"): 10, ("9", "syscalls:sys_exit_write:"): 1,
        ("10", "syscalls:sys_exit_write:"): 9}


def test_a_recording_goes_through_a_pipe(pcollect, perf, writer):
    data = pcollect.run("record", *FAULTS, "-o", "-", "--", writer, 0, text=False).stdout
    done = pcollect.run("report", "--summary", "--json", "-", input=data, text=False)
    ours = json.loads(done.stdout)
    theirs = perf.run("script", "-i", "-", "-F", "event", input=data, text=False)
    assert ours["complete"] and ours["events"][0]["samples"] == len(theirs.split()) > 0


@root
def test_perfs_recording_is_whole_beside_one_that_asks_for_build_ids(pcollect, perf, writer):
    pcollect.run("record", "-a", "--no-names", "-o", "outer.data", "--", "unshare", "-m",
                 perf.program, "record", "--no-bpf-event", "-B", "-N", "-o", "perf.data", "-e",
                 WRITE, "--", writer, 50)
    assert summary(pcollect)["complete"]
    assert "libc" in pcollect.run("report", "perf.data").stdout
    for recordings in ["perf.data"], ["perf.data", "other.data"]:
        pcollect.run("record", "-o", "other.data", "-e", WRITE, "--", writer, 0)
        pcollect.run("report", *recordings, "-o", "out.data")
        assert any("write" in words[-1] for words in perf.script("ip,sym", "out.data"))


@root
@pytest.mark.parametrize("layout", ["file", "compressed", "pipe"])
def test_perfs_recording_gives_back_its_counts_and_its_group(pcollect, perf, writer, layout):
    flags = ["-o", "-" if layout == "pipe" else "perf.data"] + ["-z"] * (layout == "compressed")
    data = perf.run("record", "--no-bpf-event", "-B", "-N", "-m", 1024, *flags, "-e",
                    f"{{{WRITE},syscalls:sys_exit_write}}", "-e", "major-faults/period=5/u",
                    "--", writer, 5000, text=False)
    if layout == "pipe":
        (pcollect.directory / "perf.data").write_bytes(data)
    result = summary(pcollect)
    assert result["complete"]
    assert [(e["samples"], e.get("leader")) for e in result["events"]][:2] == [(5000, WRITE)] * 2
    config = pcollect.run("report", "--config").stdout
    assert f"{{{WRITE},syscalls:sys_exit_write}}" in config and "major-faults/period=5/u" in config
    assert [row["fields"]["count"] for row in samples(pcollect)[:6:2]] == [1, 2, 3]


@root
def test_all_that_was_flushed_survives_sigkill(pcollect, perf, writer):
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", *WRITES, "-p", running.pid)
    running.do(1234)
    pcollect.wait_for(lambda: summary(pcollect)["events"][0]["samples"] == 1234)
    recorder.kill()
    recorder.wait()
    result = summary(pcollect)
    assert not result["complete"] and "killed" in result["reason"]
    assert len(perf.script("comm,event")) == result["events"][0]["samples"] == 1234


@root
def test_a_full_disk_leaves_a_readable_file(pcollect, perf, writer):
    (pcollect.directory / "disk").mkdir()
    script = ('mount -t tmpfs -o size=256k none disk && "$@"; status=$?; cp disk/full.data .; '
              'exit $status')
    done = subprocess.run(["unshare", "-m", "sh", "-c", script, "sh", pcollect.program, "record",
                           *WRITES, "-o", "disk/full.data", "--", writer, "150000"],
                          cwd=pcollect.directory, capture_output=True, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr
    result = summary(pcollect, "full.data")
    assert not result["complete"]
    assert 10000 < result["events"][0]["samples"] == len(perf.script("event", "full.data")) < 150000


@root
def test_what_a_stalled_pipe_cannot_take_is_counted_as_lost(pcollect, writer):
    """With stack copies and no compression, these are more than the output's queue holds."""
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", *WRITES, "-p", running.pid, "-m", "64M",
                              "--call-graph", "dwarf", "--compress", "none", "-o", "perf.data",
                              "-o", "-", stdout=subprocess.PIPE)
    total, said = 0, b""
    os.set_blocking(recorder.stderr.fileno(), False)
    while b"dropping output" not in said:
        running.do(1000)
        total += 1000
        said += recorder.stderr.buffer.read() or b""
        assert total < 10**7, said
    running.do("f10")
    recorder.send_signal(signal.SIGINT)
    done = pcollect.run("report", "--summary", "--json", "-", stdin=recorder.stdout)
    assert recorder.wait() == 1
    result = json.loads(done.stdout)
    (event,) = result["events"]
    assert result["complete"] and event["lost"] and event["samples"] + event["lost"] == total + 10
    (pcollect.directory / "perf.data").unlink()


def test_a_recording_is_private_and_never_destroys_the_one_before(pcollect, writer):
    path = pcollect.directory / "perf.data"
    pcollect.run("record", *FAULTS, "--", writer, 0)
    first = path.read_bytes()
    pcollect.run("record", *FAULTS, "--", "./no-such-program", status=127)
    assert path.read_bytes() == first
    pcollect.run("record", *FAULTS, "--", writer, 0, umask=0)
    assert (pcollect.directory / "perf.data.old").read_bytes() == first != path.read_bytes()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@root
def test_each_rotated_file_stands_alone(pcollect, perf, writer):
    """A new task's samples can arrive before its fork, which is in another CPU's ring."""
    running = Writer(pcollect, writer)
    recorder = start_recorder(pcollect, "record", *WRITES, "-g", "-p", running.pid, "--set",
                              "output record.rotate_size=8K", "--set", "output record.keep=1000")
    total = 0
    while total < 60000 or len(list(pcollect.directory.glob("perf.data*"))) < 4:
        running.do(1000, "f3000", "t3000")
        total += 7000
    finish(recorder)
    files = sorted(path.name for path in pcollect.directory.glob("perf.data*"))
    assert sum(sum(counts(pcollect, name)) for name in files) == total
    for name in files:
        folded = pcollect.run("report", "--format", "folded", name).stdout.splitlines()
        assert all(line.startswith("writer;") and "outer_loop" in line for line in folded)
    assert perf.run("script", "-i", files[1], "-F", "ip,sym").count("outer_loop") \
        == counts(pcollect, files[1])[0]


def test_a_recording_describes_itself(pcollect, writer):
    before = time.time()
    arguments = ["record", "-e", "{page-faults,minor-faults}:u", "-F", "99", "--set",
                 "labels.rack=r=1 \x1b[2J", "--", str(writer), "0"]
    pcollect.run(*arguments)
    facts, names = header(pcollect), os.uname()
    assert before < facts["time"] < time.time() and facts["command_line"][1:] == arguments
    assert (facts["host"], facts["kernel"], facts["architecture"]) \
        == (names.nodename, names.release, names.machine)
    assert facts["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * resource.getpagesize()
    online = [cpu for cpu in facts["topology"] if cpu["package"] >= 0]
    assert facts["cpus_online"] == len(online) == os.sysconf("SC_NPROCESSORS_ONLN")
    assert facts["pmus"]["software"] == 1 and facts["labels"] == {"rack": "r=1 \x1b[2J"}
    assert [(e["leader"], e["pmu"], e["attr"]["sample_freq"]) for e in facts["events"]] \
        == [(0, "software", 99)] * 2
    text = pcollect.run("report", "--header").stdout
    assert names.release in text and "kernel group" in text and "\x1b" not in text


def test_the_first_version_of_the_format_still_opens(pcollect, source):
    path = source / "tests/fixtures/recordings/version-1.data"
    assert [(e["name"], e["group"], e["samples"]) for e in summary(pcollect, path)["events"]] \
        == [("large", "io", 3), ("syscalls:sys_exit_write", "io", 5)]
    assert summary(pcollect, path)["complete"]
    assert [row["fields"]["count"] for row in samples(pcollect, path) if row["event"] == "large"] \
        == [3, 4, 5]
    config = pcollect.run("report", "--config", path).stdout
    assert all(part in config for part in (
        "rack = r12", "{large,syscalls:sys_exit_write}", "filter = fd == 77 && count > 2"))


@pytest.mark.parametrize("content, cause", [
    (b"", "it is empty"), (b"[group a]\nevents = cycles\n", "is not a recording"),
    (b"PERFILE2", "cut off"), (b"PERFILE2" + struct.pack("=Q", 104), "cut off"),
    (b"2ELIFREP", "cut off")])
def test_what_is_not_a_recording_gets_a_clear_error(pcollect, content, cause):
    (pcollect.directory / "odd").write_bytes(content)
    done = pcollect.run("report", "--summary", "odd", status=1)
    assert "odd" in done.stderr and cause in done.stderr and not done.stdout


def test_a_later_version_of_the_format_is_refused(pcollect, source):
    data = (source / "tests/fixtures/recordings/version-1.data").read_bytes()
    (pcollect.directory / "perf.data").write_bytes(data.replace(b"version\x001", b"version\x002"))
    assert "later version" in pcollect.run("report", "--summary", status=1).stderr


@root
def test_damage_ends_a_recording_after_the_last_good_record(pcollect, writer):
    pcollect.run("record", *WRITES, "--", writer, 30000)
    data = (pcollect.directory / "perf.data").read_bytes()
    start, _, end = sorted((r for r in records_of(data) if r[1] == COMPRESSED),
                           key=lambda record: record[2] - record[0])[-2]
    middle = (start + end) // 2
    versions = {"before": data[:start], "cut": data[:end - 1],
                "flipped": data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1:],
                "zeroed": data[:start] + bytes(len(data) - start)}
    found = {}
    for name, content in versions.items():
        (pcollect.directory / name).write_bytes(content)
        result = summary(pcollect, name)
        assert not result["complete"], name
        assert result["reason"] in pcollect.run("report", name, status=None).stderr
        found[name] = result["events"][0]["samples"]
    assert found["before"] == found["flipped"] == found["zeroed"] < found["cut"] < 30000


def test_a_file_that_perf_did_not_finish_gives_its_samples(pcollect, perf, writer):
    perf.run("record", "--no-bpf-event", "-B", "-N", "-e", "page-faults:u", "-c", 1,
             "-o", "perf.data", "--", writer, 0)
    whole = summary(pcollect)["events"][0]["samples"]
    data = bytearray((pcollect.directory / "perf.data").read_bytes())
    offset, size = struct.unpack_from("=QQ", data, 40)
    struct.pack_into("=Q", data, 48, 0)
    (pcollect.directory / "killed").write_bytes(data[:offset + size])
    result = summary(pcollect, "killed")
    assert not result["complete"] and result["events"][0]["name"] == "page-faults"
    assert result["events"][0]["samples"] == whole > 0


SPECS = [("cpu-clock", None), ("task-clock", None), ("faults", None), ("minor-faults", None),
         ("software/config=6", None), ("mem:0x1000/8:w", None), (WRITE, None), (WRITE, "fd == 77"),
         ("sched:sched_process_exec", 'filename ~ "*;#x*" && pid > 1')]


def applied_to(spec):
    """Further modifiers that hold for it, even where it is read at another event's samples."""
    if "clock" in spec:
        return []
    return {WRITE: ["u", "H"], "sched:sched_process_exec": ["k", "H"]}.get(spec, ["u", "k", "H"])


@st.composite
def configs(draw):
    """Returns INI text. Every event has a name of its own, so that any can stand beside any."""
    text, serial = "", 0
    for number in range(draw(st.integers(1, 2))):
        items = []
        for size in draw(st.lists(st.integers(1, 3), min_size=1, max_size=2)):
            names = []
            for _ in range(size):
                serial += 1
                spec, filter_ = draw(st.sampled_from(SPECS))
                term = draw(st.sampled_from(["", "", "period=50000", "freq=50"]))
                letters = draw(st.sampled_from(["", "", "uk", "I", *applied_to(spec)]))
                if "=" in spec:
                    spec = f"{spec}{',' * bool(term)}{term}/{letters}"
                else:
                    spec += f"/{term}/{letters}" if term else f":{letters}" if letters else ""
                text += f"[event e{serial}]\nspec = {spec}\n"
                text += f"filter = {filter_}\n" if filter_ else ""
                names.append(f"e{serial}")
            outer = draw(st.sampled_from(["", "", ":S", ":D"]))
            items.append(f"{{{','.join(names)}}}{outer}" if size > 1 else names[0])
        rate = draw(st.sampled_from(["sample = yes", "frequency = 99", "period = 100000"]))
        stack = draw(st.sampled_from(["none", "fp", "dwarf", "dwarf\nstack_size = 1K"]))
        place = draw(st.sampled_from(["", f"cpus = {min(os.sched_getaffinity(0))}"]))
        text += (f"[group g{number}]\nevents = {', '.join(items)}\n{rate}\nstack = {stack}\n"
                 f"{place}\ntarget = tid:{os.getpid()}\nring_size = 256K\n")
    return text


@pytest.fixture
def held_tracepoints(pcollect):
    """Closing a tracepoint's last descriptor is slow."""
    start_recorder(pcollect, "record", "-e", f"{WRITE},sched:sched_process_exec", "-o", "held",
                   "-t", os.getpid(), path="held")


@root
@settings(max_examples=25, derandomize=True, deadline=None, database=None,
          suppress_health_check=list(HealthCheck))
@given(text=configs())
def test_the_rebuilt_config_collects_the_same(pcollect, held_tracepoints, text):
    def collect(ini):
        pcollect.write("run.ini", ini)
        pcollect.run("-c", "run.ini", "--", "true")
        return [{key: value for key, value in event.items() if key != "spec"}
                for event in header(pcollect)["events"]]

    first = collect(text)
    rebuilt = pcollect.run("report", "--config").stdout
    assert "tracepoint/" not in rebuilt
    assert collect(rebuilt) == first, rebuilt
