"""Folded stacks and pprof."""

import re
import shutil
import subprocess

import pytest
from viewing import FAULTS, ending_in, folded, samples_by


def test_folded_stacks_keep_events_apart(two_events):
    assert "choose another event with -e" in two_events.run("report", "--format", "folded").stderr
    stacks = folded(two_events)
    assert ending_in(stacks, "run_thread", "in_thread") == FAULTS
    assert {stack[0] for stack in stacks} == {"places", "worker"}
    assert sum(stacks.values()) == sum(samples_by(two_events, "comm", "-e", "page-faults").values())
    second = ("-e", "minor-faults/period=4/u")
    assert {stack: 4 * count for stack, count in folded(two_events, *second).items()} == folded(
        two_events, *second, "--weight")


@pytest.mark.skipif(not shutil.which("go"), reason="Go, which has pprof, is not installed")
def test_pprof_reads_the_export(two_events):
    def pprof(*flags):
        return subprocess.run(["go", "tool", "pprof", "-nodefraction=0", *flags, "out.pb.gz"],
                              cwd=two_events.directory, check=True, capture_output=True,
                              text=True).stdout

    two_events.run("report", "--no-inline", "-o", "out.pb.gz")
    for index, event, period in ((0, "page-faults", 1), (3, "minor-faults/period=4/u", 4)):
        counts = samples_by(two_events, "symbol", "-e", event)
        text = pprof("-top", f"-sample_index={index}")
        assert f" of {period * sum(counts.values())} total" in text
        rows = re.findall(r"^ *([1-9]\d*) +[\d.]+% +[\d.]+% +\d+ +[\d.]+%  (.*)$", text, re.M)
        assert {name: int(flat) / period for flat, name in rows} == counts
    assert re.search(rf"comm:  worker\n +{FAULTS}   in_thread\n +run_thread\n", pprof("-traces"))
