"""Event sources: listing them, and a glob over hundreds of tracepoints."""

from dataclasses import replace
from typing import Iterator

from bench.framework import FLOOR, PCOLLECT, TRACEFS, Bench, Usage, case, require
from bench.table import SECONDS, Row, Times


@case
def listing(bench: Bench) -> Iterator[Row]:
    def listed(name: str, _: Usage) -> None:
        require("sched:sched_switch" in bench.read("stdout"), f"{name} listed no tracepoints")

    runs = bench.compare({**bench.each_perf("list"), PCOLLECT: [bench.pcollect, "list"]},
                         rounds=15, after=listed)
    yield runs.wall("List every event", Times(2))


@case
def wide_glob(bench: Bench) -> Iterator[Row]:
    flags = ["stat", "-e", "syscalls:*", "--", "true"]
    events = [f"syscalls:{path.name}" for path in (TRACEFS / "events/syscalls").glob("sys_*")]

    def counted(name: str, _: Usage) -> None:
        require(name == FLOOR or bench.read("stderr").count("syscalls:sys_") > 500,
                f"{name} gave too few counts")

    runs = bench.compare({**bench.each_perf(*flags), PCOLLECT: [bench.pcollect, *flags],
                          FLOOR: bench.count_floor("self", events)}, rounds=5, after=counted)
    title = "Count `syscalls:*` around `true`"
    yield replace(runs.wall(f"{title}, with the kernel's slow close left to a child", Times(2)),
                  floor=None)
    yield runs.row(f"{title}, wall time until that child has ended", SECONDS,
                   lambda usage: usage.all_wall, None)
    yield runs.row(f"{title}, CPU with that child's", SECONDS, lambda usage: usage.all_cpu, None)
