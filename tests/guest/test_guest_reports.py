"""Reports that need an uncore PMU or another architecture."""

import re


def test_top_counts_an_uncore_event(x86):
    done = x86.run("pcollect top -F 20 -e uncore_test/cycle/ --duration 100ms")
    assert "cannot sample, so it is counted" in done.stderr
    assert re.search(r"count: uncore_test/cycle/ +0/s", done.stdout)


def test_arm64_stacks_are_unwound_on_another_machine(arm64, pcollect, source):
    program = arm64.compile(source / "tests/programs/analysis/shares.c", "-O1",
                            "-fomit-frame-pointer")
    arm64.run(f"pcollect record -e cpu-clock:u -F 1000 --call-graph dwarf,1024 -- {program} 50; "
              "chmod a+r perf.data")
    stacks = pcollect.run("report", "--format", "folded", "--symfs", "/",
                          arm64.directory / "perf.data").stdout
    for path in ("left;half", "left;fifth", "right;right;right;three_tenths"):
        assert f";main;{path} " in stacks
