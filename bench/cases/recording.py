"""Recording beside perf: own CPU, size, start-up, and the workload's slowdown."""

import json
from typing import Callable, Iterator

from bench.framework import (FLOOR, PCOLLECT, TRACEFS, Bench, Command, Usage, case, require,
                             require_no_loss)
from bench.table import BYTES, Row, Times

WRITE = "syscalls:sys_enter_write"
NAMELESS = f"{PCOLLECT} --no-names"
READ_KERNEL_NAMES = ["dd", "if=/proc/kallsyms", "of=out", "bs=64K", "status=none"]
TUNED = ["record", "-B", "-N", "--no-bpf-event", "-m", "1024", "-o", "out"]


def busy(turns: int) -> list[str]:
    return ["awk", f"BEGIN {{ for (i = 0; i < {turns}; i++) sum += i }}"]


def writes(count: int) -> list[str]:
    return ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}", "status=none"]


def beside_perf(bench: Bench, *flags: object) -> dict[str, Command]:
    """perf has the settings that cost it least, with which it keeps nothing for naming."""
    return {**bench.each_perf(*TUNED, *flags),
            PCOLLECT: [bench.pcollect, "record", "-o", "out", *flags],
            NAMELESS: [bench.pcollect, "record", "--no-names", "-o", "out", *flags]}


def has_samples(bench: Bench, least: int, exact: bool = False) -> Callable[[str, Usage], None]:
    """A peer may lose samples, which only makes it look cheaper. pcollect may not."""
    def check(name: str, usage: Usage) -> None:
        out = bench.directory / "out"
        usage.more["size"] = out.stat().st_size
        if name.startswith(PCOLLECT):
            bench.measure([bench.pcollect, "report", "--summary", "--json", "out"])
            (event,) = json.loads(bench.read("stdout"))["events"]
            if exact:
                require_no_loss(event)
            require(event["samples"] == least if exact else event["samples"] >= least,
                    f"pcollect has {event}")
        out.unlink()
    return check


@case
def record_tracepoint(bench: Bench) -> Iterator[Row]:
    count = 2_000_000
    flags = ["-e", WRITE, "--", *writes(count)]
    check = has_samples(bench, count, exact=True)
    tracepoint = int((TRACEFS / "events/syscalls/sys_enter_write/id").read_text())
    floor = [bench.program("record_floor"), "out", tracepoint, *writes(count)]
    runs = bench.compare({**beside_perf(bench, *flags), FLOOR: floor}, rounds=2, after=check)
    yield runs.cpu("Record 2M tracepoint hits", Times(3))
    ours = runs.usages[PCOLLECT]

    runs = bench.compare(bench.each_perf("record", "-z", "-N", "-o", "out", *flags), rounds=1,
                         after=check)
    runs.usages[PCOLLECT] = ours
    yield runs.row("The same, size beside `perf record -z`", BYTES,
                   lambda usage: usage.more["size"], Times(2))


@case
def record_startup(bench: Bench) -> Iterator[Row]:
    floor = [bench.program("spawn_floor"), "true"]
    runs = bench.compare({**beside_perf(bench, "true"), FLOOR: floor}, rounds=10)
    yield runs.wall("Record around `true` with `--no-names`", Times(10), NAMELESS)

    # perf copies the binaries into its cache, which must not be the user's own.
    runs = bench.compare({**bench.each_perf("--buildid-dir", bench.directory / "cache",
                                            "record", "-o", "out", "true"),
                          PCOLLECT: [bench.pcollect, "record", "-o", "out", "true"], FLOOR: floor})
    yield runs.wall("Record around `true`, storing names, beside perf's defaults", Times(10))


@case
def record_stacks(bench: Bench) -> Iterator[Row]:
    for title, flags in (("Record the whole system with stacks", ["-a", "-g"]),
                         ("Record a command with DWARF stacks", ["--call-graph", "dwarf"])):
        contenders = beside_perf(bench, "-e", "cpu-clock", *flags, "--", *busy(20_000_000))
        runs = bench.compare({**contenders, FLOOR: READ_KERNEL_NAMES}, rounds=2,
                             after=has_samples(bench, 100))
        yield runs.cpu(title, Times(2))
        del runs.usages[FLOOR]
        yield runs.cpu(f"{title}, with `--no-names`", Times(2), NAMELESS)


@case
def record_slowdown(bench: Bench) -> Iterator[Row]:
    """The workload's own wall time. The floor is the workload alone, and 5% is noise."""
    def take_inner_time(_: str, usage: Usage) -> None:
        usage.wall = Usage.parse(bench.read("inner")).wall

    for title, flags, command in (
            ("100k recorded system calls", ["-e", WRITE], writes(100_000)),
            ("a busy loop with DWARF stacks", ["-e", "cpu-clock", "--call-graph", "dwarf"],
             busy(5_000_000)),
            ("150 processes with stacks", ["-e", "cpu-clock", "-g"],
             ["sh", "-c", "for i in $(seq 150); do /bin/true; done"])):
        workload = [bench.program("measure"), "inner", *command]
        runs = bench.compare({**beside_perf(bench, *flags, "--", *workload), FLOOR: workload},
                             rounds=21, after=take_inner_time)
        yield runs.wall(f"The observed workload: {title}", Times(0.95))
