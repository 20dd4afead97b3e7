"""Event sources: listing them, and a glob over hundreds of tracepoints."""

from typing import Iterator

from bench.framework import PCOLLECT, TRACEFS, Bench, Usage, case, require
from bench.table import Row, Times


@case
def list_events(bench: Bench) -> Iterator[Row]:
    def listed(name: str, _: Usage) -> None:
        require("sched:sched_switch" in bench.read("stdout"), f"{name} listed no tracepoints")

    runs = bench.compare({**bench.each_perf("list"), PCOLLECT: [bench.pcollect, "list"]},
                         rounds=9, after=listed)
    yield runs.wall("List every event", Times(2))
