"""Event sources: listing them, and a glob over hundreds of tracepoints."""

import ctypes
import os
import time
from functools import partial
from typing import Iterator

from bench.framework import PCOLLECT, Bench, Command, Usage, case, require
from bench.table import SECONDS, Row, Times

PR_SET_CHILD_SUBREAPER = 36


@case
def listing(bench: Bench) -> Iterator[Row]:
    def listed(name: str, _: Usage) -> None:
        require("sched:sched_switch" in bench.read("stdout"), f"{name} listed no tracepoints")

    runs = bench.compare({**bench.each_perf("list"), PCOLLECT: [bench.pcollect, "list"]},
                         rounds=15, after=listed)
    yield runs.wall("List every event", Times(2))


def measure_with_orphans(bench: Bench, command: Command) -> Usage:
    """Also waits for what the command leaves running, and adds the figures up to then."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        usage = bench.measure(command)
        ended, cpu = time.monotonic(), usage.all_cpu
        while True:
            resources = os.wait3(0)[2]
            cpu += resources.ru_utime + resources.ru_stime
    except ChildProcessError:
        usage.more = {"wall": usage.wall + time.monotonic() - ended, "cpu": cpu}
        return usage
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


@case
def wide_glob(bench: Bench) -> Iterator[Row]:
    flags = ["stat", "-e", "syscalls:*", "--", "true"]

    def counted(name: str, _: Usage) -> None:
        require(bench.read("stderr").count("syscalls:sys_") > 500, f"{name} gave too few counts")

    commands = {**bench.each_perf(*flags), PCOLLECT: [bench.pcollect, *flags]}
    runs = bench.compare({name: partial(measure_with_orphans, bench, command)
                          for name, command in commands.items()}, after=counted)
    title = "Count `syscalls:*` around `true`"
    yield runs.wall(f"{title}, with the kernel's slow close left to a child", Times(2))
    yield runs.row(f"{title}, wall time until that child has ended", SECONDS,
                   lambda usage: usage.more["wall"], None)
    yield runs.row(f"{title}, CPU with that child's", SECONDS, lambda usage: usage.more["cpu"],
                   None)
