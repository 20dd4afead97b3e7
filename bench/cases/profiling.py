"""A continuous profile beside perf record and perf script, all watching one machine at once."""

import gzip
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Iterator

from bench.cases.counting import CPUS
from bench.cases.fleet import Server, cpu_so_far, serving
from bench.framework import Bench, Command, Usage, case, require
from bench.table import BYTES, SECONDS, Limit, Row, Times, Unit

PERIOD = 15
FINE_SHARE = Unit(lambda share: f"{100 * share:.2f}%")
STARTS_PROGRAMS = ["sh", "-c", "while sleep 0.1; do :; done"]


def ask(agent: Server, seconds: int) -> None:
    agent.connection.request("GET", f"/debug/pprof/profile?seconds={seconds}")


def take(agent: Server) -> None:
    profile = gzip.decompress(agent.connection.getresponse().read())
    require(b"parse_a" in profile and b"[lost]" not in profile, "the profile is not whole")


def record_and_name(bench: Bench, perf: Path) -> Usage:
    """Without the copies of binaries, the BPF thread and the inlined frames that slow perf."""
    recording = bench.measure([perf, "record", "-a", "-g", "-F", 99, "-e", "cpu-clock:I", "-B",
                               "-N", "--no-bpf-event", "--", "sleep", PERIOD])
    naming = bench.measure([perf, "script", "--no-inline", "-F", "comm,ip,sym,dso"])
    require("parse_a" in bench.read("stdout"), "perf gave no names")
    return Usage(cpu=recording.cpu + naming.all_cpu, rss=max(recording.rss, naming.rss))


@case
def continuous_profile(bench: Bench) -> Iterator[Row]:
    """The agent has been running, so it has read the kernel's symbols before."""
    config = (bench.source / "config/profile.ini").read_text()

    def command(port: int) -> Command:
        return [bench.pcollect, "-c", bench.write("agent.ini", config.replace("6060", str(port)))]

    with ExitStack() as running:
        for _ in range(CPUS):
            running.enter_context(bench.background([bench.program("call_trees"), 1000]))
        running.enter_context(bench.background(STARTS_PROGRAMS))
        floor = running.enter_context(bench.background([bench.program("profile_floor")]))
        agent = running.enter_context(serving(bench, command))
        agent.await_page(bool)
        ask(agent, 3)
        take(agent)
        ours, least, start = cpu_so_far(agent.pid), cpu_so_far(floor.pid), time.monotonic()
        peers = {}
        for name, perf in bench.perfs.items():
            ask(agent, PERIOD)
            peers[f"{name} record and script"] = record_and_name(bench, perf)
            take(agent)
        ours, least = cpu_so_far(agent.pid) - ours, cpu_so_far(floor.pid) - least
        elapsed, memory = time.monotonic() - start, agent.peak_memory()
        require(floor.poll() is None, "the floor could not sample")
    yield Row(f"A named profile of a busy machine at 99 Hz, own CPU for each {PERIOD} s", SECONDS,
              ours / len(peers), Times(5), {name: usage.cpu for name, usage in peers.items()},
              least / len(peers))
    yield Row("The same, share of one CPU", FINE_SHARE, ours / elapsed, Limit(0.005))
    yield Row("The same, peak memory", BYTES, memory, Limit(40e6),
              {name: usage.rss for name, usage in peers.items()})
