"""Counting: start-up, intervals, memory."""

from typing import Iterator

from bench.framework import FLOOR, PCOLLECT, Bench, Usage, case, require
from bench.table import Row, Times


@case
def startup(bench: Bench) -> Iterator[Row]:
    flags = ["stat", "-e", "task-clock,page-faults", "--", "true"]

    def counted(name: str, _: Usage) -> None:
        require(name == FLOOR or "page-faults" in bench.read("stderr"), f"{name} gave no counts")

    runs = bench.compare({**bench.each_perf(*flags), PCOLLECT: [bench.pcollect, *flags],
                          FLOOR: [bench.program("spawn_floor"), "true"]}, rounds=60, after=counted)
    yield runs.wall("Count two software events around `true`", Times(4))
