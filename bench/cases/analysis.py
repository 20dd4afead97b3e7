"""Reading recordings, and the live view. perf makes the recordings that both read."""

import json
import shlex
import sys
from typing import Iterator

from bench.framework import PCOLLECT, Bench, Command, Runs, Usage, case, require
from bench.table import FACTOR, SECONDS, Limit, Row, Times

DURATION, FREQUENCY = 5, 50000
PYTHON_WORK = """
import ast, inspect, json, re, argparse
text = inspect.getsource(argparse)
while True:
    json.loads(json.dumps(sorted(re.findall(r"\\w+", ast.dump(ast.parse(text))))))
"""


def for_a_while(seconds: float, script: str) -> Command:
    return ["sh", "-c", f"timeout {seconds} sh -c {shlex.quote(script)}; true"]


def workloads(bench: Bench, seconds: float) -> dict[str, Command]:
    source = shlex.quote(str(bench.source))
    compile_all = (f"while :; do for file in {source}/core/*/*.c; do cc -O2 -w -D_GNU_SOURCE "
                   f'-I{source} -I{source}/core/include -c "$file" -o /dev/null; done; done')
    python = shlex.join([sys.executable, "-c", PYTHON_WORK])
    archive = "while :; do tar -C /usr -cf - include | cat >/dev/null; done"
    return {"deep C stacks": [bench.program("call_trees"), seconds],
            "a C build": for_a_while(seconds, compile_all),
            "Python": for_a_while(seconds, f"exec {python}"),
            "tar, in the kernel": for_a_while(seconds, archive)}


def sample_count(bench: Bench) -> int:
    bench.measure([bench.pcollect, "report", "--summary", "--json"])
    return sum(event["samples"] for event in json.loads(bench.read("stdout"))["events"])


def record(bench: Bench, flags: Command, workload: Command) -> str:
    """With the oldest perf, whose files all can read. Returns a title for the recording."""
    perf = next(iter(bench.perfs.values()))
    bench.measure([perf, "record", "-N", "--no-bpf-event", "--buildid-mmap", "-e", "cpu-clock",
                   *flags, "--", *workload])
    return f"{sample_count(bench) / 1000:.0f}k samples"


def compare(bench: Bench, theirs: Command, ours: Command, rounds: int) -> Runs:
    def printed(name: str, _: Usage) -> None:
        output = bench.directory / "stdout"
        require(output.stat().st_size > 1000, f"{name} printed next to nothing")
        output.unlink()

    return bench.compare({**bench.each_perf(*theirs), PCOLLECT: [bench.pcollect, "report", *ours]},
                         rounds, printed)


PERF_REPORT = ["report", "--stdio", "--no-inline"]


@case
def report(bench: Bench) -> Iterator[Row]:
    for name, workload in workloads(bench, DURATION).items():
        what = f"{name}, {record(bench, ['-g', '-F', FREQUENCY], workload)}"
        flat = compare(bench, [*PERF_REPORT, "--no-children", "-g", "none"], [], rounds=3)
        yield flat.wall(f"Flat report of {what}", Times(3))
        graph = compare(bench, PERF_REPORT, ["-g"], rounds=1)
        yield graph.wall(f"Call-graph report of {what}", Times(10))
        yield graph.rss(f"Call-graph report of {what}", Times(5))
        listing = compare(bench, ["script", "--no-inline"], ["--samples"], rounds=1)
        yield listing.wall(f"List {what}", Times(3))


@case
def report_dwarf(bench: Bench) -> Iterator[Row]:
    what = record(bench, ["--call-graph", "dwarf", "-F", 4000, "-m", 2048],
                  workloads(bench, 2)["Python"])
    runs = compare(bench, PERF_REPORT, ["-g"], rounds=1)
    yield runs.wall(f"Call-graph report with DWARF of Python, {what}", Times(2))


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
