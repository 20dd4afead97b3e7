"""Counting beside perf: start-up, intervals, formats, many events and threads, slowdown."""

import os
from typing import Callable, Iterator

from bench.framework import (FLOOR, PCOLLECT, SOFTWARE, TRACEFS, Bench, Command, Contender, Usage,
                             case, require)
from bench.table import BYTES, SECONDS, SHARE, Limit, Row, Times

CPUS = len(os.sched_getaffinity(0))


def syscall_tracepoints() -> list[str]:
    folders = sorted((TRACEFS / "events/syscalls").glob("sys_enter_*"))
    return [f"syscalls:{folder.name}" for folder in folders[:64]]


def named_events(count: int) -> list[str]:
    """Software events: closing a tracepoint keeps the kernel waiting for tens of milliseconds."""
    return [f"page-faults/name=e{number}/" for number in range(count)]


def has_lines(bench: Bench, rows: int, count: int = 1) -> Callable[[str, Usage], None]:
    """A peer may miss intervals, which only makes it look cheaper. pcollect may not."""
    def check(name: str, usage: Usage) -> None:
        least = rows * max(1, 0.8 * count if name.startswith(PCOLLECT) else 0)
        out = bench.directory / "out"
        if name == FLOOR and not out.exists():
            return
        lines = usage.more["lines"] = out.read_bytes().count(b"\n")
        require(lines >= least, f"{name} wrote {lines} lines, not {least:.0f} or more")
        out.unlink()
    return check


def tracepoint_contenders(bench: Bench, milliseconds: int, seconds: int) -> dict[str, Command]:
    events = syscall_tracepoints()
    flags = ["-a", "-A", "-I", milliseconds, "-e", ",".join(events), "-o", "out", "sleep", seconds]
    return {**bench.each_perf("stat", "-x,", *flags),
            PCOLLECT: [bench.pcollect, "stat", "--format", "csv", *flags],
            FLOOR: bench.count_floor("cpus", events, milliseconds, seconds * 1000 // milliseconds)}


@case
def startup(bench: Bench) -> Iterator[Row]:
    flags = ["stat", "-e", "task-clock,page-faults", "--", "true"]
    config = bench.write("true.ini", "[group main]\nevents = task-clock, page-faults\n")

    def counted(name: str, _: Usage) -> None:
        require(name == FLOOR or "page-faults" in bench.read("stderr"), f"{name} gave no counts")

    runs = bench.compare({**bench.each_perf(*flags), PCOLLECT: [bench.pcollect, *flags],
                          "pcollect -c": [bench.pcollect, "-c", config, "--", "true"],
                          FLOOR: [bench.program("spawn_floor"), "true"]}, rounds=60, after=counted)
    yield runs.wall("Count two software events around `true`", Times(4))
    yield runs.wall("The same from a config", Times(4), "pcollect -c")


@case
def intervals(bench: Bench) -> Iterator[Row]:
    runs = bench.compare(tracepoint_contenders(bench, 10, 4), rounds=5,
                         after=has_lines(bench, 64 * CPUS, 400))
    yield runs.cpu("64 tracepoints, per CPU, every 10 ms for 4 s, to CSV", Times(4))
    yield runs.row("The same, peak memory", BYTES, lambda usage: usage.rss, Limit(3.5e6))


@case
def bpftrace_counts(bench: Bench) -> Iterator[Row]:
    """bpftrace leaves out the series that are 0, so it writes far fewer rows."""
    contenders = tracepoint_contenders(bench, 10, 4)
    probes = ",".join(f"tracepoint:{event}" for event in syscall_tracepoints())
    program = (probes + " { @[probe, cpu] = count(); }"
               "interval:ms:10 { print(@); clear(@); } interval:s:4 { exit(); }")

    def counted(name: str, _: Usage) -> None:
        require(name == FLOOR or "sys_enter_" in bench.read("out"), f"{name} gave no counts")

    runs = bench.compare({"bpftrace": ["bpftrace", "-o", "out", "-e", program],
                          **{name: contenders[name] for name in (PCOLLECT, FLOOR)}},
                         rounds=1, after=counted)
    yield runs.cpu("The same beside bpftrace", Times(2))


@case
def fast_intervals(bench: Bench) -> Iterator[Row]:
    runs = bench.compare(tracepoint_contenders(bench, 1, 4), rounds=1, after=has_lines(bench, 64))
    yield runs.row("64 tracepoints, per CPU, every 1 ms: intervals delivered", SHARE,
                   lambda usage: min(1, usage.more["lines"] // (64 * CPUS) / 4000), Limit(0.99))
    yield runs.row("The same, own CPU for each interval delivered", SECONDS,
                   lambda usage: usage.cpu / (usage.more["lines"] // (64 * CPUS)), Times(4))


@case
def formats(bench: Bench) -> Iterator[Row]:
    flags = ["-a", "-A", "-I", 10, "-e", ",".join(named_events(64)), "-o", "out", "sleep", 1]
    for name, perf_flag in ("table", "--big-num"), ("csv", "-x,"), ("jsonl", "-j"):
        runs = bench.compare({**bench.each_perf("stat", perf_flag, *flags),
                              PCOLLECT: [bench.pcollect, "stat", "--format", name, *flags]},
                             rounds=2, after=has_lines(bench, 64 * CPUS, 100))
        yield runs.cpu(f"64 software events, per CPU, every 10 ms for 1 s, as {name}", Times(2))


@case
def event_counts(bench: Bench) -> Iterator[Row]:
    for count, milliseconds in (1, 10), (2000, 100):
        flags = ["-a", "-I", milliseconds, "-e", ",".join(named_events(count)), "-o", "out",
                 "sleep", 1]
        intervals = 1000 // milliseconds
        floor = bench.count_floor("cpus", named_events(count), milliseconds, intervals)
        runs = bench.compare({**bench.each_perf("stat", "-x,", *flags), FLOOR: floor,
                              PCOLLECT: [bench.pcollect, "stat", "--format", "csv", *flags]},
                             rounds=5 if count == 1 else 2,
                             after=has_lines(bench, count, intervals))
        yield runs.cpu(f"{count:,} event{'s' * (count > 1)}, every {milliseconds} ms for 1 s",
                       Times(2))


@case
def configs(bench: Bench) -> Iterator[Row]:
    """perf is given the same events, and computes no metric."""
    events = ",".join(named_events(64))
    group = ("[collect]\ninterval = 10ms\nduration = 1s\n"
             f"[group main]\nper = cpu\nevents = {events}\n")
    output = "[output log]\nformat = csv\npath = out\n"
    metrics = "".join(f"[metric m{n}]\ngroup = main\nexpr = (e{n} + 1) / (e{n + 1} + 3) / seconds\n"
                      for n in range(16))
    runs = bench.compare({
        **bench.each_perf("stat", "-x,", "-a", "-A", "-I", 10, "-e", events, "-o", "out",
                          "sleep", 1),
        "pcollect -c": [bench.pcollect, "-c", bench.write("plain.ini", group + output)],
        "pcollect metrics": [bench.pcollect, "-c",
                             bench.write("metrics.ini", group + metrics + output)],
        "pcollect library": [bench.program("counting_host"), "run",
                             bench.write("library.ini", group + output)]},
        rounds=2, after=has_lines(bench, 64 * CPUS, 100))
    yield runs.cpu("64 software events, per CPU, every 10 ms for 1 s, from a config", Times(2),
                   "pcollect -c")
    yield runs.cpu("The same with 16 metrics", Times(2), "pcollect metrics")
    yield runs.cpu("The same through the library", Times(2), "pcollect library")


@case
def several_intervals(bench: Bench) -> Iterator[Row]:
    """perf needs a process for each interval."""
    events, periods = ",".join(named_events(16)), (10, 50, 250)
    config = bench.write("several.ini", "[collect]\nduration = 1s\n[output log]\npath = out.csv\n"
                         + "".join(f"[group every{period}]\ninterval = {period}ms\nper = cpu\n"
                                   f"events = {events}\n" for period in periods))

    def one_each(perf: object) -> Contender:
        return lambda: Usage(cpu=sum(
            bench.measure([perf, "stat", "-x,", "-a", "-A", "-I", period, "-e", events, "-o", "out",
                           "sleep", 1]).cpu for period in periods))

    runs = bench.compare({**{name: one_each(perf) for name, perf in bench.perfs.items()},
                          PCOLLECT: [bench.pcollect, "-c", config]}, rounds=1)
    require(all(f",every{period}," in bench.read("out.csv") for period in periods),
            "a group gave no counts")
    yield runs.cpu("Three groups of 16 events, every 10, 50 and 250 ms for 1 s", Times(2))


@case
def threads(bench: Bench) -> Iterator[Row]:
    events = SOFTWARE[1:5]
    with bench.background([bench.program("idle_threads"), 1000]) as process:
        require(process.stdout and process.stdout.readline(), "the threads did not start")
        for title, more, reads in (("Attach 4 events to 1,000 threads", ["true"], 0),
                                   ("The same, per thread, every 100 ms for 1 s",
                                    ["--per-thread", "-I", "100", "sleep", "1"], 10)):
            flags = ["-p", process.pid, "-e", ",".join(events), "-o", "out", *more]
            floor = bench.count_floor(f"/proc/{process.pid}/task", events, 100, reads)
            runs = bench.compare({**bench.each_perf("stat", "-x,", *flags),
                                  PCOLLECT: [bench.pcollect, "stat", "--format", "csv", *flags],
                                  FLOOR: floor},
                                 rounds=5 if reads else 21,
                                 after=has_lines(bench, 4000 if reads else 4, reads))
            yield runs.cpu(title, Times(2))


@case
def slowdown(bench: Bench) -> Iterator[Row]:
    """The workload's own wall time. The floor is the workload alone, and 5% is noise."""
    workloads = {
        "300k system calls": (["-e", "syscalls:sys_enter_write,syscalls:sys_enter_read"],
                              "exec dd if=/dev/zero of=/dev/null bs=1 count=150000 status=none"),
        "150 processes": (["-e", ",".join(named_events(16))],
                          "for i in $(seq 150); do /bin/true; done"),
        "a busy loop, 64 events read every 1 ms": (
            ["-a", "-A", "-I", "1", "-e", ",".join(named_events(64))],
            "exec awk 'BEGIN { for (i = 0; i < 4000000; i++) sum += i }'")}

    def take_inner_time(_: str, usage: Usage) -> None:
        usage.wall = int(bench.read("inner").split()[0]) / 1e9

    for title, (flags, script) in workloads.items():
        workload = [bench.program("measure"), "inner", "sh", "-c", script]
        args = ["stat", *flags, "-o", "out", "--", *workload]
        runs = bench.compare({**bench.each_perf(*args), PCOLLECT: [bench.pcollect, *args],
                              FLOOR: workload}, rounds=21, after=take_inner_time)
        yield runs.wall(f"The observed workload: {title}", Times(0.95))
