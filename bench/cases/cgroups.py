"""Counting many cgroups. It runs in a guest, because it changes the cgroup tree."""

from functools import partial
from typing import Iterator

from bench.emulation import Emulated, boot
from bench.framework import FLOOR, PCOLLECT, Bench, Command, Usage, case, require
from bench.table import Row, Times

CGROUPS = [f"jobs/{number}" for number in range(200)]
EVENTS = ["cpu-clock", "context-switches"]
INTERVALS = 4


def measure(machine: Emulated, command: Command) -> Usage:
    usage = machine.measure(command)
    rows = int(machine.run("grep -c , out; rm out"))
    require(rows >= INTERVALS * len(CGROUPS) * len(EVENTS), f"{command[0]} gave only {rows} rows")
    return usage


@case
def cgroups(bench: Bench) -> Iterator[Row]:
    flags = ["-a", "-e", ",".join(EVENTS), "-I", 1000, "-o", "out", "--", "sleep", INTERVALS]
    commands = {
        **bench.each_perf("stat", "-x,", "--for-each-cgroup", ",".join(CGROUPS), *flags),
        PCOLLECT: ["pcollect", "stat", "--format", "csv", "-G", "jobs/*", "--per", "cgroup",
                   *flags],
        FLOOR: bench.count_floor("/sys/fs/cgroup/jobs", EVENTS, 1000, INTERVALS)}
    with boot(bench) as machine:
        machine.run("cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control; "
                    f"mkdir jobs {' '.join(CGROUPS)}")
        runs = bench.compare({name: partial(measure, machine, command)
                              for name, command in commands.items()}, rounds=5)
    yield runs.cpu(f"Two events in {len(CGROUPS)} cgroups on 4 emulated CPUs, each second for "
                   f"{INTERVALS} s", Times(2))
