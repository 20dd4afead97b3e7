"""Counting by process. What it costs is added to each context switch."""

from typing import Iterator

from bench.framework import PCOLLECT, Bench, Command, Usage, case, require
from bench.table import SECONDS, Row, Times

SWITCHES = 100_000
EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"


@case
def by_process(bench: Bench) -> Iterator[Row]:
    """perf cannot split the machine by process, so it counts the workload's own tasks."""
    workload = [bench.program("ping_pong"), SWITCHES]
    flags = ["-e", EVENTS, "-o", "out", "--", *workload]
    ours: Command = [bench.pcollect, "stat", "--format", "csv", "--per", "process"]

    def note(name: str, usage: Usage) -> None:
        usage.more["workload"] = int(bench.read("stdout")) / 1e9
        require(not name.startswith(PCOLLECT) or bench.read("out").count(",ping_pong,") == 8,
                f"{name} did not tell the two processes apart")

    runs = bench.compare({"alone": workload, **bench.each_perf("stat", "-x,", *flags),
                          PCOLLECT: [*ours, "-a", *flags]}, rounds=9, after=note)
    best = {name: min(usage.more["workload"] for usage in usages) / SWITCHES
            for name, usages in runs.usages.items()}
    alone = best.pop("alone")
    added = {name: cost - alone for name, cost in best.items()}
    yield Row("Four counters by process, added for each switch", SECONDS, added.pop(PCOLLECT),
              Times(1), added)
    yield Row("The same, own CPU for each switch", SECONDS,
              min(usage.cpu for usage in runs.usages[PCOLLECT]) / SWITCHES, None)
