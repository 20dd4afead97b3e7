"""Symbols and stacks that need modules, the function tracer or another architecture."""

import json
import re

TICKS = "for i in 1 2 3; do echo 1 >/sys/module/test_pmu/parameters/tick; done"


def test_modules_and_traced_functions_are_named(x86, pcollect):
    x86.run("pcollect record -a -g --period 1 -e ftrace:function --ftrace add_ticks "
            f"-- sh -c '{TICKS}'")
    samples = [json.loads(line)
               for line in x86.run("pcollect report --samples --json").stdout.splitlines()]
    assert [sample["dso"] for sample in samples] == ["[test_pmu]"] * 3
    assert samples[0]["stack"][:2] == ["add_ticks", "param_attr_store"]

    x86.run("chmod a+r perf.data; cat /proc/kallsyms >kallsyms")
    elsewhere = pcollect.run("report", x86.directory / "perf.data")
    assert "[test_pmu]+0x" in elsewhere.stdout and "another kernel (6.1" in elsewhere.stderr
    assert "add_ticks" in pcollect.run("report", x86.directory / "perf.data", "--kallsyms",
                                       x86.directory / "kallsyms").stdout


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
