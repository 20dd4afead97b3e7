"""A guest, for the cases that change the whole machine's state."""

import shlex
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Iterator

from bench.framework import Bench, Command, Unavailable, Usage
from tests.guest import harness


@dataclass
class Emulated:
    bench: Bench
    guest: harness.Guest

    def run(self, script: str) -> str:
        """In the guest's own /tmp, since the folder that it shares with the host is slow."""
        path = f"PATH={self.bench.pcollect.parent}:$PATH"
        return self.guest.run(f"cd /tmp; ulimit -n 4096; {path}; {script}").stdout

    def usage(self, name: str) -> Usage:
        return Usage.parse(self.run(f"cat {name}"))

    def measure(self, command: Command) -> Usage:
        words = [self.bench.program("measure"), "usage", *command]
        self.run(f"{shlex.join(map(str, words))} >stdout")
        return self.usage("usage")


@contextmanager
def boot(bench: Bench) -> Iterator[Emulated]:
    try:
        # With less than 1 GiB for each CPU, pcollect makes its rings smaller than usual.
        machine = harness.x86(bench.build, "6.12", node_gib=2)
    except harness.Unavailable as reason:
        raise Unavailable(str(reason)) from reason
    machine.shares += [perf.parent for perf in bench.perfs.values()
                       if not perf.is_relative_to("/usr")]
    with harness.Guest(machine) as guest:
        yield Emulated(bench, guest)
