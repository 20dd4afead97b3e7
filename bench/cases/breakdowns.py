"""Adding up hits in the kernel, beside bpftrace and libbpf-tools. All watch the whole system."""

import json
import re
import signal
from functools import partial
from typing import Iterator, Mapping

from bench.framework import (FLOOR, PCOLLECT, Bench, Command, Contender, Usage, case, installed,
                             require, type_and_config)
from bench.table import SECONDS, Limit, Row, Times

SEEK, ALONE, PLAIN = "syscalls:sys_enter_lseek", "alone", "a plain count"
BY_PROCESS_AND_FD = f"tracepoint:{SEEK} {{ @[pid, comm, args->fd] = count(); }}"
SYSCALL_LATENCY = """
tracepoint:raw_syscalls:sys_enter { @start[tid] = nsecs; }
tracepoint:raw_syscalls:sys_exit /@start[tid]/ {
    @ns[args->id] = hist(nsecs - @start[tid]); delete(@start[tid]);
}"""
RUNQUEUE_LATENCY = """
tracepoint:sched:sched_wakeup, tracepoint:sched:sched_wakeup_new { @start[args->pid] = nsecs; }
tracepoint:sched:sched_switch {
    if (!(args->prev_state & 255)) { @start[args->prev_pid] = nsecs; }
    $start = @start[args->next_pid];
    if ($start) { @ns = hist(nsecs - $start); delete(@start[args->next_pid]); }
}"""


def ours(bench: Bench, *flags: str) -> Command:
    return [bench.pcollect, "stat", "-a", "--format", "jsonl", "-o", "out", *flags, "--"]


def by_process_and_fd(bench: Bench) -> Command:
    return ours(bench, "--per", "process", "-e", SEEK, "--by", "fd")


def seek_floor(bench: Bench) -> Command:
    return [bench.program("bpf_floor"), type_and_config(SEEK).split(":")[1], "--"]


def bpftrace(program: str, workload: Command) -> Command:
    return [installed("bpftrace"), "-o", "out", "-e", program, "-c", " ".join(map(str, workload))]


def beside(bench: Bench, tool: Command, workload: Command) -> Usage:
    """For a tool that runs no command, and prints a line once it is attached."""
    with bench.background(["stdbuf", "-oL", *tool]) as process:
        assert process.stdout
        require("Tracing" in process.stdout.readline(), f"{tool[0]} did not start")
        usage = bench.measure(workload)
        process.send_signal(signal.SIGINT)
        bench.write("out", process.stdout.read())
    return usage


def added_costs(bench: Bench, workload: Command, contenders: Mapping[str, Contender],
                rounds: int) -> dict[str, float]:
    """The seconds that each adds to one of the workload's hits: its best, less the best alone."""
    def note_cost(name: str, usage: Usage) -> None:
        _, cost, _, hits = bench.read("stdout").split()
        usage.more["cost"] = float(cost) / 1e9
        if name in (PCOLLECT, PLAIN):
            rows = [json.loads(line) for line in bench.read("out").splitlines()]
            require(all(row["status"] == "ok" for row in rows), f"{name} had a gap")
            require(sum(row["value"] for row in rows) >= int(hits), f"{name} missed hits")
        elif name not in (ALONE, FLOOR):
            require(re.search(r"\d{3}", bench.read("out")), f"{name} gave no counts")

    runs = bench.compare({ALONE: workload, **contenders}, rounds, note_cost)
    best = {name: min(run.more["cost"] for run in usages) for name, usages in runs.usages.items()}
    return {name: best[name] - best[ALONE] for name in contenders}


def against(title: str, costs: Mapping[str, float], peer: str, target: Times | Limit) -> Row:
    return Row(title, SECONDS, costs[PCOLLECT], target, {peer: costs[peer]}, costs[FLOOR])


@case
def breakdown_hits(bench: Bench) -> Iterator[Row]:
    workload: Command = [bench.program("hit_costs"), "seek"]
    costs = added_costs(bench, workload, {
        "bpftrace": bpftrace(BY_PROCESS_AND_FD, workload),
        PLAIN: [*ours(bench, "-e", SEEK), *workload],
        PCOLLECT: [*by_process_and_fd(bench), *workload],
        FLOOR: [*seek_floor(bench), *workload]}, rounds=7)
    yield against("Count `lseek` by process and fd, added for each hit, within 1.15x of a plain "
                  "count", costs, "bpftrace", Limit(1.15 * costs[PLAIN]))


@case
def breakdown_start_up(bench: Bench) -> Iterator[Row]:
    runs = bench.compare({"bpftrace": bpftrace(BY_PROCESS_AND_FD, [installed("true")]),
                          PCOLLECT: [*by_process_and_fd(bench), "true"],
                          FLOOR: [*seek_floor(bench), "true"]}, rounds=9)
    yield runs.cpu("Count `lseek` by process and fd around `true`", Times(10))
    yield runs.rss("The same", Times(10))


@case
def syscall_latency(bench: Bench) -> Iterator[Row]:
    workload: Command = [bench.program("hit_costs"), "seek"]
    costs = added_costs(bench, workload, {
        "bpftrace": bpftrace(SYSCALL_LATENCY, workload),
        "syscount": partial(beside, bench, [installed("syscount"), "-L"], workload),
        PCOLLECT: [*ours(bench, "-e", "latency:syscalls"), *workload],
        FLOOR: [bench.program("bpf_floor"), "sys_enter", "sys_exit", "--", *workload]}, rounds=7)
    yield against("Latency of system calls, added for each call", costs, "syscount", Times(1))
    yield against("The same beside bpftrace", costs, "bpftrace", Times(2))


@case
def runqueue_latency(bench: Bench) -> Iterator[Row]:
    workload: Command = [bench.program("hit_costs"), "switch"]
    costs = added_costs(bench, workload, {
        "bpftrace": bpftrace(RUNQUEUE_LATENCY, workload),
        "runqlat": partial(beside, bench, [installed("runqlat")], workload),
        PCOLLECT: [*ours(bench, "-e", "latency:runqueue"), *workload],
        FLOOR: [bench.program("bpf_floor"), "sched_wakeup", "sched_switch", "--", *workload]},
        rounds=7)
    yield against("Run-queue latency, added for each switch", costs, "runqlat", Times(2))
    yield against("The same beside bpftrace", costs, "bpftrace", Times(2))
