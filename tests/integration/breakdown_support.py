"""A workload with known hits, for the tests of breakdowns and spans."""

import os
import subprocess
from collections import Counter

import pytest

SEEK = "syscalls:sys_enter_lseek"
BOTH_WAYS = pytest.mark.parametrize("way", [["--aggregate", "user"], []], ids=["user", "auto"])


class Workload:
    """tests/programs/breakdown/known_hits.c, with a mark that no other test has."""

    def __init__(self, build, pcollect):
        self.program, self.pcollect = build / "tests/known_hits", pcollect
        self.mark = 1000 + 2 * os.getpid()
        self.hits = ["-e", SEEK, "--filter", f"whence == {self.mark}"]

    def __call__(self, steps):
        return [str(self.program), str(self.mark), *steps.split()]

    def start(self, steps):
        """Returns at its first `wait`."""
        task = subprocess.Popen(self(steps), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                bufsize=0)
        self.pcollect.started.append(task)
        task.stdout.readline()
        return task

    def proceed(self, task):
        """Returns at its next `wait`."""
        task.stdin.write(b"\n")
        task.stdout.readline()

    def collect(self, *arguments):
        """Starts `stat`, and returns once that has given its first readings."""
        collector = self.pcollect.start("stat", "-I", 10, "-o", "counts.jsonl", *arguments)
        self.pcollect.wait_for(self.pcollect.rows)
        return collector


def keyed(rows, *keys, event=None):
    """The values, which must all be ok, added up for each value of a key or tuple of several."""
    totals = Counter()
    for row in rows:
        if event is None or row.get("event") == event:
            assert row["status"] == "ok", row
            if row["value"]:
                place = tuple({**row, **row.get("by", {})}[key] for key in keys)
                totals[place if len(keys) > 1 else place[0]] += row["value"]
    return dict(totals)
