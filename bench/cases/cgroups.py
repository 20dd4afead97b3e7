"""Counting many cgroups. It runs in a guest, because it changes the cgroup tree."""

import shlex
from functools import partial
from typing import Iterator

from bench.emulation import Emulated, boot
from bench.framework import FLOOR, PCOLLECT, Bench, Command, Usage, case, require
from bench.table import Row, Times, Unit, figure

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


@case
def many_cgroups(bench: Bench) -> Iterator[Row]:
    count, events = 2000, "cpu-clock,context-switches,page-faults,cpu-migrations"

    def run(machine: Emulated, command: Command) -> Usage:
        """Its command ends by listing the descriptors of its parent."""
        words = shlex.join(map(str, [bench.program("measure"), "usage", *command]))
        machine.run(f"ulimit -n 65536; {words} >stdout")
        usage = machine.usage("usage")
        usage.more["descriptors"] = int(machine.run("cat stdout"))
        rows = int(machine.run("grep -c , out; rm out"))
        intervals = 2 if command[0] == "pcollect" else 1  # perf is too slow for the others
        require(rows >= intervals * count * 4, f"{command[0]} gave only {rows} rows")
        return usage

    flags = ["-a", "-e", events, "-I", 1000, "-o", "out", "--", "sh", "-c",
             "sleep 2.5; ls /proc/$PPID/fd | wc -l"]
    names = ",".join(f"jobs/{number + 1}" for number in range(count))
    commands = bench.each_perf("stat", "-x,", "--for-each-cgroup", names, *flags)
    commands[PCOLLECT] = ["pcollect", "stat", "--format", "csv", "-G", "jobs/*", *flags]
    with boot(bench) as machine:
        machine.run("cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control; mkdir jobs; cd jobs; "
                    f"mkdir $(seq {count})")
        runs = bench.compare({name: partial(run, machine, command)
                              for name, command in commands.items()}, rounds=1)
    yield runs.cpu(f"Four events in {count:,} cgroups on 4 emulated CPUs, each second for 2.5 s",
                   Times(5))
    yield runs.row("The same, descriptors", Unit(figure), lambda usage: usage.more["descriptors"],
                   Times(100))
