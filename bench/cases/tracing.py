"""Beside trace-cmd. It runs in a guest, because trace-cmd resets the machine's tracing state."""

import json
from functools import partial
from typing import Iterator

from bench.cases.recording import WRITE, writes
from bench.emulation import Emulated, boot
from bench.framework import (PCOLLECT, Bench, Command, Usage, case, installed, require,
                             require_no_loss)
from bench.table import BYTES, SECONDS, Row, Times

PEER, HITS = "trace-cmd", 200_000
LISTINGS: dict[str, Command] = {PEER: [PEER, "report", "-i", PEER],
                                PCOLLECT: [PCOLLECT, "report", "--samples", PCOLLECT]}


def record(machine: Emulated, name: str, command: Command) -> Usage:
    """trace-cmd records in child processes, so own CPU is all but the workload's."""
    usage = machine.measure([name, "record", "-o", name, *command,
                             machine.bench.program("measure"), "inner", *writes(HITS)])
    if name == PCOLLECT:
        summary = json.loads(machine.run(f"{name} report --summary --json {name}"))
        require_no_loss(summary["events"][0])
    workload = machine.usage("inner")
    usage.cpu = usage.all_cpu - workload.all_cpu
    usage.more = {"workload": workload.wall, "size": int(machine.run(f"stat -c %s {name}"))}
    return usage


def list_hits(machine: Emulated, name: str) -> Usage:
    usage = machine.measure(LISTINGS[name])
    hits = int(machine.run("grep -c write stdout"))
    require(hits >= HITS or name == PEER, f"{name} has only {hits} hits")
    return usage


@case
def trace_cmd(bench: Bench) -> Iterator[Row]:
    installed(PEER)
    kinds = {"tracepoint hits": (["-e", WRITE], ["-e", WRITE]),
             "kernel function calls": (["-p", "function", "-l", "vfs_write"],
                                       ["-e", "ftrace:function", "--ftrace", "vfs_write"])}
    with boot(bench) as machine:
        for kind, (theirs, ours) in kinds.items():
            runs = bench.compare({PEER: partial(record, machine, PEER, [*theirs, "-c", "-F"]),
                                  PCOLLECT: partial(record, machine, PCOLLECT, [*ours, "--"])})
            yield runs.cpu(f"Record {HITS // 1000}k {kind} on 4 emulated CPUs", Times(2))
            yield runs.row("The same, size", BYTES, lambda usage: usage.more["size"], Times(2))
            yield runs.row("The same, the observed workload's wall time", SECONDS,
                           lambda usage: usage.more["workload"], None)
            runs = bench.compare({name: partial(list_hits, machine, name) for name in LISTINGS},
                                 rounds=1)
            yield runs.wall("List them", Times(2))

        # Unlike trace-cmd, perf_event makes the kernel patch all of its functions at each open.
        flags = ["record", "-o", "out", "-e", "ftrace:function", "--filter", "ip == vfs_write"]
        commands = bench.each_perf(*flags, "-B", "-N", "--no-bpf-event", "true")
        commands[PCOLLECT] = [PCOLLECT, *flags, "true"]
        runs = bench.compare({name: partial(machine.measure, command)
                              for name, command in commands.items()}, rounds=1)
        yield runs.cpu("Only start and end that recording", Times(2))
