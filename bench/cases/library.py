"""The library's size, and a thread's read of its own counters beside read(2) and PAPI_read."""

import subprocess
from typing import Iterator

from bench.framework import Bench, case
from bench.table import BYTES, SECONDS, Limit, Row


@case
def library_read(bench: Bench) -> Iterator[Row]:
    for events in 1, 4:
        bench.measure([bench.program("self_read"), events])
        ours, floor, *papi = (float(line) / 1e9 for line in bench.read("stdout").split())
        yield Row(f"Read a group of {events} through the library", SECONDS, ours,
                  Limit(1.15 * floor), {"PAPI_read": time for time in papi}, floor)


@case
def library_size(bench: Bench) -> Iterator[Row]:
    for kind in "Release", "MinSizeRel":
        tree = bench.directory / kind
        steps = [["cmake", "-S", str(bench.source), "-B", str(tree), "-G", "Ninja",
                  f"-DCMAKE_BUILD_TYPE={kind}", "-DPCOLLECT_WITH=OFF"],
                 ["cmake", "--build", str(tree), "--target", "pcollect"],
                 ["strip", "-o", f"{tree}/stripped", f"{tree}/lib/libpcollect.so"]]
        for step in steps:
            subprocess.run(step, check=True, stdout=subprocess.DEVNULL)
        yield Row(f"Size of the stripped `libpcollect.so`, {kind}", BYTES,
                  (tree / "stripped").stat().st_size, None)
