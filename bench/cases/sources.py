"""Event sources: listing them, and a glob over hundreds of tracepoints."""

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
    flags = ["-e", "syscalls:*", "--", "true"]
    events = [f"syscalls:{path.name}" for path in (TRACEFS / "events/syscalls").glob("sys_*")]

    def counted(name: str, _: Usage) -> None:
        require(name == FLOOR or bench.read("stderr").count("syscalls:sys_") > 500,
                f"{name} gave too few counts")

    # As CSV, since pcollect's table leaves out rows of zeros. One round, since some kernels take
    # half a minute to close these events.
    runs = bench.compare({**bench.each_perf("stat", "-x,", *flags),
                          PCOLLECT: [bench.pcollect, "stat", "--format", "csv", *flags],
                          FLOOR: bench.count_floor("self", events)}, rounds=1, after=counted)
    title = "Count `syscalls:*` around `true`"
    # pcollect leaves the kernel's slow close to a child, which is no saving, so the child counts.
    yield runs.row(f"{title}, wall time until every event is closed", SECONDS,
                   lambda usage: usage.all_wall, None)
    yield runs.row(f"{title}, CPU until then", SECONDS, lambda usage: usage.all_cpu, None)
