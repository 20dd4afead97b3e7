"""Metrics from a vendor's tables, on a fixture machine whose PMU is a preloaded fake."""

import subprocess
from typing import Iterator

from bench.framework import PCOLLECT, Bench, Unavailable, Usage, case, require
from bench.table import Row, Times

CPU = "GenuineIntel-6-8F-8"


@case
def topdown(bench: Bench) -> Iterator[Row]:
    tables = subprocess.run([bench.source / "scripts/linux-tables"], capture_output=True, text=True)
    if tables.returncode != 0:
        raise Unavailable(f"no tables: {tables.stderr}")
    fixtures, tree = bench.source / "tests/fixtures", bench.directory / "sys"
    bench.measure([fixtures / "unpack", fixtures / "machines/intel-server.sysfs", tree])
    bench.write("sys/cpuid", CPU)
    fake = ["env", f"LD_PRELOAD={bench.build}/tests/fake_pmu.so", f"FAKE_SYSFS={tree}",
            f"SYSFS_PATH={tree}", f"PERF_CPUID={CPU}", "FAKE_DONE=.", "FAKE_COUNTERS=8"]
    flags = ["-M", "TopdownL2", "--", "true"]

    def computed(name: str, _: Usage) -> None:
        require("tma_memory_bound" in bench.read("stderr"), f"{name} computed no top-down")

    # An older perf has other formulas built in.
    perfs = {name: [*fake, perf, "stat", *flags] for name, perf in bench.perfs.items()
             if "6.12" in name}
    ours = [*fake, bench.pcollect, "stat", f"--set=plugin tables.directory={tables.stdout.strip()}",
            *flags]
    runs = bench.compare({**perfs, PCOLLECT: ours}, rounds=15, after=computed)
    yield runs.cpu("One table's whole top-down level 2, planned and counted around `true`",
                   Times(5))
