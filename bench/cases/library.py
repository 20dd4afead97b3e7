"""A thread's read of its own counters, beside read(2) alone and PAPI_read."""

from typing import Iterator

from bench.framework import Bench, case
from bench.table import SECONDS, Limit, Row


@case
def library_read(bench: Bench) -> Iterator[Row]:
    for events in 1, 4:
        bench.measure([bench.program("self_read"), events])
        ours, floor, *papi = (float(line) / 1e9 for line in bench.read("stdout").split())
        yield Row(f"Read a group of {events} through the library", SECONDS, ours,
                  Limit(1.15 * floor), {"PAPI_read": time for time in papi}, floor)
