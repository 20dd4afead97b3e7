"""The flight recorder beside `perf record --overwrite`: own CPU, and memory over time."""

import json
import re
import time
from pathlib import Path
from typing import Iterator

from bench.framework import FLOOR, PCOLLECT, Bench, Usage, case, require
from bench.table import BYTES, Limit, Row, Times

SECONDS, KEPT_SECONDS, HZ = 20, 5, 999
NAMELESS = f"{PCOLLECT} --no-names"
BUSY = ["sh", "-c", f"timeout {SECONDS} awk 'BEGIN {{ for (;;) sum += 1 }}'; true"]
SAMPLING = ["-e", "cpu-clock", "-F", HZ, "-g", "-o", "out"]


@case
def flight_recorder(bench: Bench) -> Iterator[Row]:
    """perf's rings hold more than the stretch. With -B -N it keeps nothing for naming."""
    def check(name: str, _: Usage) -> None:
        if name.startswith(PCOLLECT):
            bench.measure([bench.pcollect, "report", "--summary", "--json", "out"])
            (event,) = json.loads(bench.read("stdout"))["events"]
            require(100 < event["samples"] <= (KEPT_SECONDS + 0.1) * HZ, f"pcollect has {event}")
        (bench.directory / "out").unlink()

    ours = [bench.pcollect, "record", "--keep-last", f"{KEPT_SECONDS}s", *SAMPLING]
    perf = ["record", "--overwrite", "-m", 1024, *SAMPLING]
    title = f"Hold the last {KEPT_SECONDS} s of {SECONDS} s of stacks"
    runs = bench.compare({
        **bench.each_perf("--buildid-dir", bench.directory / "cache", *perf, "--", *BUSY),
        PCOLLECT: [*ours, "--", *BUSY],
        FLOOR: [bench.program("overwrite_floor"), "out", HZ, *BUSY]}, rounds=1, after=check)
    yield runs.cpu(f"{title}, with names, beside perf's defaults", Times(1))

    floor = runs.usages[FLOOR]
    runs = bench.compare({**bench.each_perf(*perf, "-B", "-N", "--no-bpf-event", "--", *BUSY),
                          NAMELESS: [*ours, "--no-names", "--", *BUSY]}, rounds=1, after=check)
    runs.usages[FLOOR] = floor
    yield runs.cpu(f"{title}, with `--no-names`", Times(1), NAMELESS)


def resident(pid: int) -> int:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


@case
def flight_recorder_memory(bench: Bench) -> Iterator[Row]:
    """Programs start and end all the time, since their maps and names are what could pile up."""
    churn = ["sh", "-c", "while read line; do /bin/true; done"]
    with bench.background([bench.pcollect, "record", "-q", "--keep-last", "2s", *SAMPLING, "--",
                           *churn]) as process:
        assert process.stdin
        peaks = []
        for _ in range(3):
            peak, end = 0, time.monotonic() + SECONDS
            while time.monotonic() < end:
                print(file=process.stdin, flush=True)
                time.sleep(0.005)
                peak = max(peak, resident(process.pid))
            peaks.append(peak)
        require(process.poll() is None and min(peaks) > 0, "pcollect has ended")
    yield Row("A flight recorder among short programs, peak memory", BYTES, max(peaks), None)
    yield Row(f"The same, growth from the second {SECONDS} s to the third", BYTES,
              max(peaks[2] - peaks[1], 0), Limit(1e6))
