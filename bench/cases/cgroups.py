"""Counting many cgroups. It runs in a guest, because it changes the cgroup tree."""

import shlex
from functools import partial
from typing import Iterator

from bench.framework import FLOOR, PCOLLECT, Bench, Command, Unavailable, Usage, case, require
from bench.table import Row, Times
from tests.guest import harness

CGROUPS = [f"jobs/{number}" for number in range(200)]
EVENTS = ["cpu-clock", "context-switches"]
INTERVALS = 4


def boot(bench: Bench) -> harness.Guest:
    try:
        machine = harness.x86(bench.build, "6.12")
    except harness.Unavailable as reason:
        raise Unavailable(str(reason)) from reason
    machine.shares += [perf.parent for perf in bench.perfs.values()
                       if not perf.is_relative_to("/usr")]
    return harness.Guest(machine)


def measure(bench: Bench, guest: harness.Guest, command: Command) -> Usage:
    words = shlex.join(map(str, [bench.program("measure"), "usage", *command]))
    done = guest.run(f"cd /tmp; ulimit -n 4096; {words}; cat usage; grep -c , out; rm out")
    *figures, rows = done.stdout.split()
    require(int(rows) >= INTERVALS * len(CGROUPS) * len(EVENTS),
            f"{command[0]} gave only {rows} rows")
    return Usage.parse(" ".join(figures))


@case
def cgroups(bench: Bench) -> Iterator[Row]:
    flags = ["-a", "-e", ",".join(EVENTS), "-I", 1000, "-o", "out", "--", "sleep", INTERVALS]
    commands = {
        **bench.each_perf("stat", "-x,", "--for-each-cgroup", ",".join(CGROUPS), *flags),
        PCOLLECT: ["pcollect", "stat", "--format", "csv", "-G", "jobs/*", "--per", "cgroup",
                   *flags],
        FLOOR: bench.count_floor("/sys/fs/cgroup/jobs", EVENTS, 1000, INTERVALS)}
    with boot(bench) as guest:
        guest.run("cd /sys/fs/cgroup; echo +pids >cgroup.subtree_control; "
                  f"mkdir jobs {' '.join(CGROUPS)}")
        runs = bench.compare({name: partial(measure, bench, guest, command)
                              for name, command in commands.items()})
    yield runs.cpu(f"Two events in {len(CGROUPS)} cgroups on 4 emulated CPUs, each second for "
                   f"{INTERVALS} s", Times(2))
