"""Reading recordings, and the live view. perf makes the recordings that both read."""

import json
import os
import shlex
import struct
import sys
from typing import Callable, Iterator

from bench.framework import (FLOOR, PCOLLECT, Bench, Command, Runs, Usage, case, installed,
                             require)
from bench.table import FACTOR, SECONDS, Limit, Row, Times

DURATION, FREQUENCY, SAMPLES, FEW_SAMPLES = 7, 50000, 257_000, 20_000
RECORDS_SECTION, FEATURE_BITS, SAMPLE_RECORD = 40, slice(72, 104), 9  # in perf's file layout
PATIENCE = 20  # seconds, after which perf is stopped and counts as done
PYTHON_WORK = """
import argparse, ast, inspect, json, re, sys, time
text = inspect.getsource(argparse)
while time.process_time() < float(sys.argv[1]):
    json.loads(json.dumps(sorted(re.findall(r"\\w+", ast.dump(ast.parse(text))))))
"""


def repeated(seconds: float, words: str, command: str) -> Command:
    """Runs the command for each word, over and over, until it has had that much CPU time."""
    ticks = round(seconds * os.sysconf("SC_CLK_TCK"))
    return ["sh", "-c", f"while :; do for word in {words}; do {command}; "
            "read -r stat </proc/$$/stat; set -- $stat; "
            f"[ $((${{16}} + ${{17}})) -lt {ticks} ] || exit 0; done; done"]


def workloads(bench: Bench, seconds: float) -> dict[str, Command]:
    source = shlex.quote(str(bench.source))
    compiler = f"cc -O2 -w -D_GNU_SOURCE -I{source} -I{source}/core/include -o /dev/null -c"
    return {"deep C stacks": [bench.program("call_trees"), seconds],
            "a C build": repeated(seconds, f"{source}/lib/config/*.c", f'{compiler} "$word"'),
            "Python": [sys.executable, "-c", PYTHON_WORK, seconds],
            "tar": repeated(seconds, "include", 'tar -C /usr -cf - "$word" | cat >/dev/null')}


def sample_count(bench: Bench) -> int:
    bench.measure([bench.pcollect, "report", "--summary", "--json"])
    return sum(event["samples"] for event in json.loads(bench.read("stdout"))["events"])


def record(bench: Bench, flags: Command, workload: Command) -> str:
    """With the oldest perf, whose files all can read. Returns a title for the recording."""
    perf = next(iter(bench.perfs.values()))
    bench.measure([perf, "record", "-N", "--no-bpf-event", "--buildid-mmap", "-e", "cpu-clock",
                   *flags, "--", *workload])
    return f"{sample_count(bench) / 1000:.0f}k samples"


def keep_first(bench: Bench, samples: int) -> str:
    """Cuts perf.data after that many samples, and moves up the description that follows them."""
    path = bench.directory / "perf.data"
    data = bytearray(path.read_bytes())
    start, size = struct.unpack_from("=QQ", data, RECORDS_SECTION)
    cut, end, kept = start, start + size, 0
    while kept < samples and cut < end:
        kind, _, length = struct.unpack_from("=IHH", data, cut)
        kept += kind == SAMPLE_RECORD
        cut += length
    struct.pack_into("=QQ", data, RECORDS_SECTION, start, cut - start)
    for feature in range(int.from_bytes(data[FEATURE_BITS], "little").bit_count()):
        (offset,) = struct.unpack_from("=Q", data, end + 16 * feature)
        struct.pack_into("=Q", data, end + 16 * feature, offset - (end - cut))
    path.write_bytes(data[:cut] + data[end:])
    require(sample_count(bench) == samples, f"the recording has only {kept} samples")
    return f"{samples // 1000}k samples"


def record_enough(bench: Bench, name: str) -> None:
    """The kernel skips samples at this rate, and how many differs from run to run."""
    seconds = float(DURATION)
    for _ in range(3):
        record(bench, ["-g", "-F", FREQUENCY], workloads(bench, seconds)[name])
        share = sample_count(bench) / SAMPLES
        if share >= 1:
            return
        seconds *= 1.2 / share


def compare(bench: Bench, theirs: Command, ours: Command, rounds: int) -> Runs:
    def printed(name: str, _: Usage) -> None:
        output = bench.directory / "stdout"
        require(output.stat().st_size > 1000, f"{name} printed next to nothing")
        output.unlink()

    # Whoever names kernel functions has to wait for the kernel to list them.
    return bench.compare({**bench.each_perf(*theirs), PCOLLECT: [bench.pcollect, "report", *ours],
                          FLOOR: ["cat", "/proc/kallsyms"]}, rounds, printed)


PERF_REPORT = ["report", "--stdio", "--no-inline"]
PERF_FLAT = [*PERF_REPORT, "--no-children", "-g", "none"]


@case
def report(bench: Bench) -> Iterator[Row]:
    for name in workloads(bench, DURATION):
        record_enough(bench, name)
        what = f"{name}, {keep_first(bench, SAMPLES)}"
        yield compare(bench, PERF_FLAT, [], rounds=7).wall(f"Flat report of {what}", Times(3))
        graph = compare(bench, PERF_REPORT, ["-g"], rounds=1)
        yield graph.wall(f"Call-graph report of {what}", Times(10))
        yield graph.rss(f"Call-graph report of {what}", Times(5))
        listing = compare(bench, ["script", "--no-inline"], ["--samples"], rounds=1)
        yield listing.wall(f"List {what}", Times(3))
        what = f"{name}, {keep_first(bench, FEW_SAMPLES)}"
        yield compare(bench, PERF_FLAT, [], rounds=9).wall(f"Flat report of {what}", Times(2))


@case
def report_dwarf(bench: Bench) -> Iterator[Row]:
    what = record(bench, ["--call-graph", "dwarf", "-F", 4000, "-m", 2048],
                  workloads(bench, 2)["Python"])
    runs = compare(bench, PERF_REPORT, ["-g"], rounds=1)
    yield runs.wall(f"Call-graph report with DWARF of Python, {what}", Times(2))


def build_words(bench: Bench, debug_bytes: int) -> str:
    """A C++ program with at least that much DWARF, from copies of one unit that each get an equal
    part of the time. So the samples touch all of it. Returns a title."""
    source = bench.source / "tests/programs/lines/words.cpp"
    bench.measure([installed("g++"), "-O2", "-g", "-fno-omit-frame-pointer", "-fno-gnu-unique",
                   "-c", source])
    bench.measure(["ld", "-r", "--force-group-allocation", "words.o", "-o", "unit.o"])

    def debug_size(path: str) -> int:
        bench.measure(["size", "-A", path])
        rows = [line.split() for line in bench.read("stdout").splitlines()]
        # The linker keeps one copy of each string.
        return sum(int(row[1]) for row in rows
                   if row and row[0].startswith(".debug") and not row[0].endswith("_str"))

    copies = range(debug_bytes // debug_size("unit.o") + 1)
    for copy in copies:
        bench.measure(["objcopy", f"--redefine-sym=main=run{copy}", f"-Grun{copy}", "unit.o",
                       f"copy{copy}.o"])
    bench.write("main.c", "".join(f"int run{copy}(int, char **);\n" for copy in copies) +
                "int main(void) {\n" + "".join(
                    f'run{copy}(2, (char *[]){{"", "{2 * (copy + 1) / len(copies)}"}});\n'
                    for copy in copies) + "}\n")
    bench.measure(["cc", "main.c", *(f"copy{copy}.o" for copy in copies), "-lstdc++", "-o",
                   "words"])
    return f"C++ with {debug_size('words') / 1e6:.1f} MB of DWARF"


@case
def report_lines(bench: Bench) -> Iterator[Row]:
    """Against the newest perf, which expands inlined calls only in stacks that it unwinds."""
    peer, perf = list(bench.perfs.items())[-1]
    patient = ["sh", "-c", f'timeout {PATIENCE} "$@" || [ $? = 124 ]', "sh", perf]

    def shows(text: str) -> Callable[[str, Usage], None]:
        return lambda name, usage: require(
            name == FLOOR or usage.wall >= PATIENCE or text in bench.read("stdout"),
            f"{name} printed no {text}")

    for debug_bytes, rounds in ((0, 5), (100_000_000, 1)):
        what = build_words(bench, debug_bytes)
        what += ", " + record(bench, ["--call-graph", "dwarf,512", "-F", 20000], ["./words"])
        for title, theirs, ours, text in (
                ("Report by source line of", [*PERF_FLAT, "--sort", "srcline"], ["--sort", "line"],
                 "stl_algo.h:"),
                ("List with inlined frames", ["script", "--inline"], ["--samples"], "(inlined)")):
            runs = bench.compare({peer: [*patient, *theirs], FLOOR: ["cat", "/proc/kallsyms"],
                                  PCOLLECT: [bench.pcollect, "report", *ours]}, rounds, shows(text))
            yield runs.wall(f"{title} {what}", Times(3))


@case
def report_scaling(bench: Bench) -> Iterator[Row]:
    counts = {PCOLLECT: 2_000_000, "tenth": 200_000}
    for name, count in counts.items():
        bench.measure([bench.pcollect, "record", "-o", name, "-g", "--period", 1, "-e",
                       "syscalls:sys_enter_write", "--", "dd", "if=/dev/zero", "of=/dev/null",
                       "bs=1", f"count={count}", "status=none"])

    def read_all(name: str, _: Usage) -> None:
        require(f" {counts[name]:,} samples" in bench.read("stdout"), "samples are missing")

    runs = bench.compare({name: [bench.pcollect, "report", "-g", name] for name in counts},
                         after=read_all)
    title = "Call-graph report of 2M samples against 200k"
    for row, limit in ((runs.wall(title, None), 10), (runs.rss(title, None), 1.5)):
        yield Row(row.title, FACTOR, row.pcollect / row.peers["tenth"], Limit(limit))


@case
def profile_folded(bench: Bench) -> Iterator[Row]:
    """From a running process to its named stacks. bpftrace is spared folding them."""
    seconds, frequency = 2, 999

    def named(name: str, usage: Usage) -> None:
        require(bench.read("stdout").count("parse_") > 100, f"{name} did not name the stacks")
        usage.cpu = usage.all_cpu

    # The process outlasts the profile, because bpftrace has no names without it.
    with bench.background([bench.program("call_trees"), 60]) as workload:
        ours = (f'"$0" record -e cpu-clock -F {frequency} -g -p {workload.pid} '
                f'--duration {seconds}s; "$0" report --format folded')
        theirs = (f"profile:hz:{frequency} /pid == {workload.pid}/ "
                  "{ @[kstack, ustack, comm] = count(); } "
                  f"interval:s:{seconds} {{ exit(); }}")
        runs = bench.compare({"bpftrace": ["bpftrace", "-e", theirs],
                              PCOLLECT: ["sh", "-ec", ours, bench.pcollect]}, after=named)
    title = f"Profile a process at {frequency} Hz for {seconds} s to folded stacks"
    yield runs.cpu(title, Times(2))
    yield runs.rss("The same", Times(2))


@case
def top(bench: Bench) -> Iterator[Row]:
    flags = ["top", "-e", "cpu-clock", "-F", 4000, "-g"]

    def showed(name: str, _: Usage) -> None:
        require("call_trees" in bench.read("stdout"), f"{name} did not show the workload")

    # perf's top has no --duration, so both run under timeout, whose children are counted.
    timeout = ["sh", "-c", 'sleep 4 | timeout -s INT 4 "$@"; true', "sh"]
    commands = bench.each_perf(*flags, "--stdio", "-d", 1)
    commands[PCOLLECT] = [bench.pcollect, *flags]
    with bench.background([bench.program("call_trees"), 60]):
        runs = bench.compare({name: [*timeout, *words] for name, words in commands.items()},
                             rounds=1, after=showed)
    title = "`top` with stacks at 4 kHz for 4 s"
    yield runs.row(f"{title}, own CPU", SECONDS, lambda usage: usage.all_cpu,
                   Times(2))
    yield runs.rss(title, Times(2))
