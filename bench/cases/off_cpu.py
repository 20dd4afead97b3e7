"""Stacks weighted by their waits, beside libbpf-tools. All watch the whole system."""

import json
import signal
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Iterator

from bench.cases.breakdowns import ALONE
from bench.framework import (FLOOR, PCOLLECT, Bench, Command, Usage, case, installed, require,
                             require_no_loss)
from bench.table import SECONDS, Row, Times

PEER = "offcputime"


def is_attached(pid: int) -> bool:
    """It prints nothing when it starts, but from then on it only sleeps."""
    return "nanosleep" in Path(f"/proc/{pid}/wchan").read_text()


def beside_offcputime(bench: Bench, workload: Command) -> Usage:
    # It complains of each process that has ended before it names the stacks.
    with bench.background([installed(PEER)], stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        deadline = time.monotonic() + 30
        while not is_attached(process.pid):
            require(process.poll() is None and time.monotonic() < deadline, f"{PEER} did not start")
            time.sleep(.05)
        usage = bench.measure(workload)
        process.send_signal(signal.SIGINT)
        require("hit_costs" in process.stdout.read(), f"{PEER} gave no stacks")
    return usage


@case
def off_cpu_stacks(bench: Bench) -> Iterator[Row]:
    def note_cost(name: str, usage: Usage) -> None:
        _, cost, _, switches = bench.read("stdout").split()
        usage.more["cost"] = float(cost) / 1e9
        if name == PCOLLECT:
            bench.measure([bench.pcollect, "report", "--summary", "--json"])
            waits = json.loads(bench.read("stdout"))["events"][-1]
            require_no_loss(waits)
            require(waits["samples"] >= int(switches), f"{waits} lacks some of {switches} waits")

    workload: Command = [bench.program("hit_costs"), "switch"]
    runs = bench.compare({
        ALONE: workload,
        PEER: partial(beside_offcputime, bench, workload),
        PCOLLECT: [bench.pcollect, "record", "-a", "-e", "off-cpu", "--", *workload],
        FLOOR: [bench.program("switch_floor"), *workload]}, 7, note_cost)
    best = {name: min(run.more["cost"] for run in usages) for name, usages in runs.usages.items()}
    added = {name: cost - best[ALONE] for name, cost in best.items()}
    yield Row("Off-CPU stacks, added for each switch", SECONDS, added[PCOLLECT], Times(2),
              {PEER: added[PEER]}, added[FLOOR])
