"""Counting by process. What it costs is added to each context switch."""

import os
from functools import partial
from typing import Iterator

from bench.framework import PCOLLECT, Bench, Usage, case, require
from bench.table import SECONDS, Row, Times

SWITCHES = 100_000
EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"


@case
def by_process(bench: Bench) -> Iterator[Row]:
    """perf cannot split the machine by process, so it is attached to the workload's two."""
    play = ["sh", "-c", "echo >go; cat done"]
    flags = ["-e", EVENTS, "-o", "out", "--", *play]
    for name in "go", "done":
        os.mkfifo(bench.directory / name)

    def run(name: str) -> Usage:
        with bench.background([bench.program("ping_pong"), SWITCHES]) as process:
            assert process.stdout
            pids = f"{process.pid},{process.stdout.readline().strip()}"
            commands = bench.each_perf("stat", "-x,", "--per-thread", "-p", pids, *flags)
            commands[PCOLLECT] = [bench.pcollect, "stat", "--format", "csv", "--per", "process",
                                  "-a", *flags]
            usage = bench.measure(commands.get(name, play))
        usage.more["workload"] = int(bench.read("stdout")) / 1e9
        require(name != PCOLLECT or bench.read("out").count(",ping_pong,") == 8,
                "pcollect did not tell the two processes apart")
        return usage

    runs = bench.compare({name: partial(run, name) for name in ("alone", *bench.perfs, PCOLLECT)},
                         rounds=9)
    best = {name: min(usage.more["workload"] for usage in usages) / SWITCHES
            for name, usages in runs.usages.items()}
    alone = best.pop("alone")
    added = {name: cost - alone for name, cost in best.items()}
    yield Row("Four counters by process, added for each switch", SECONDS, added.pop(PCOLLECT),
              Times(1), added)
    yield Row("The same, own CPU for each switch", SECONDS,
              min(usage.cpu for usage in runs.usages[PCOLLECT]) / SWITCHES, None)
