"""Repeats beside `perf stat -r`, and diffs beside `perf diff`."""

from typing import Iterator

from bench.cases.analysis import record, workloads
from bench.cases.counting import syscall_tracepoints
from bench.framework import FLOOR, PCOLLECT, Bench, Usage, case, require
from bench.table import Row, Times


@case
def repeats(bench: Bench) -> Iterator[Row]:
    def counted(name: str, _: Usage) -> None:
        require("page-faults" in bench.read("stderr"), f"{name} gave no counts")

    flags = ["stat", "-r", 100, "-e", "task-clock,page-faults", "--", "true"]
    runs = bench.compare({**bench.each_perf(*flags), PCOLLECT: [bench.pcollect, *flags],
                          FLOOR: [bench.program("repeat_floor"), 100, "true"]}, 15, counted)
    yield runs.wall("Count two software events in 100 runs of `true`", Times(4))
    yield runs.cpu("The same", Times(2))

    flags = ["stat", "-r", 20, "-e", f"page-faults,{syscall_tracepoints()[0]}", "--", "true"]
    runs = bench.compare({**bench.each_perf(*flags), PCOLLECT: [bench.pcollect, *flags]},
                         after=counted)
    yield runs.wall("Count a tracepoint in 20 runs of `true`", Times(4))


@case
def diff(bench: Bench) -> Iterator[Row]:
    def printed(name: str, _: Usage) -> None:
        require(len(bench.read("stdout")) > 1000, f"{name} printed next to nothing")

    for name in "before", "after":
        what = record(bench, ["-g", "-F", 50000], workloads(bench, 3)["Python"])
        (bench.directory / "perf.data").rename(bench.directory / name)
    flags = ["diff", "before", "after"]
    runs = bench.compare({**bench.each_perf(*flags), PCOLLECT: [bench.pcollect, *flags],
                          FLOOR: ["cat", "/proc/kallsyms"]}, 5, printed)
    yield runs.wall(f"Diff of two recordings of Python, {what} each", Times(2))
    yield runs.rss("The same", Times(2))
