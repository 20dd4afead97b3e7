"""PMUs that refuse or lie in the ways of real ones, and `check --verify`."""

import json
import os

import pytest
from recording_support import header
from sources_support import changed

SAMPLE_PERIOD = 0x100
SPIN = ("sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done")


@pytest.fixture
def mocked(pcollect, build):
    """Runs pcollect with a PMU of tests/programs/hardware/mock_pmu.c."""
    def run(mode, *args, **options):
        return pcollect.run(*args, **options, env={
            **os.environ, "MOCK_PMU": mode, "LD_PRELOAD": str(build / "tests/mock_pmu.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0"})

    return run


def recorded_event(pcollect):
    (name,) = {event["name"].removesuffix(":u") for event in header(pcollect)["events"]} - {"dummy"}
    return name


@pytest.mark.parametrize("mode, flags, event", [
    ("no-interrupt", ["-g"], "cpu-clock"), ("s390", ["-g"], "cpu-clock"),
    ("no-stacks", ["-g"], "cpu-clock"), ("no-stacks", [], "cycles")])
def test_record_takes_the_clock_where_cycles_cannot_sample(pcollect, mocked, mode, flags, event):
    mocked(mode, "record", *flags, "--", *SPIN)
    assert recorded_event(pcollect) == event


def test_a_cpu_without_generic_branches_still_has_ipc(pcollect, mocked, source):
    done = mocked("no-branches", "-c", source / "config/cpu.ini", "--format", "jsonl",
                  "-o", "counts.jsonl", "--", *SPIN)
    statuses = {row.get("metric"): row["status"] for row in pcollect.rows()}
    assert statuses["ipc"] == "ok", done.stderr


@pytest.mark.root
@pytest.mark.parametrize("mode, arguments, cause", [
    ("s390", "record -e cycles", "can count it, but cannot sample it"),
    ("no-interrupt", "record -e cycles", "can count it, but cannot sample it"),
    ("no-stacks", "record -g -e cycles", "cannot sample it with stacks"),
    ("amd", "record -e instructions:p", "use fewer p"),
    ("amd", "record -e cycles:p", "use fewer p")])
def test_a_refusal_names_what_the_pmu_objects_to(mocked, mode, arguments, cause):
    assert cause in mocked(mode, *arguments.split(), "--", "true", status=1).stderr


@pytest.mark.parametrize("event", ["instructions:P", "cycles:P"])
def test_the_most_precise_samples_can_be_had_on_amd(mocked, event):
    mocked("amd", "record", "-e", event, "--", "true")


def test_a_precise_spec_gives_way_to_the_next(pcollect, mocked):
    pcollect.write("a.ini", "[group g]\nevents = e\nsample = yes\n"
                            "[event e]\nspec = instructions:pp\nspec = instructions\n")
    plan = json.loads(mocked("amd", "check", "--json", "-c", "a.ini", "--", "true").stdout)
    assert {event["spec"] for event in plan["events"]} == {"instructions"}


def test_samples_carry_a_period_that_ibs_would_round(pcollect, mocked):
    for period, carried in (100000, False), (100003, True):
        mocked("amd", "record", "-e", f"cycles/period={period}/", "--", "true")
        attr = header(pcollect)["events"][0]["attr"]
        assert bool(int(attr["sample_type"], 0) & SAMPLE_PERIOD) == carried


@pytest.mark.root
def test_ibs_samples_whole_cpus_and_nothing_else(pcollect, build):
    tree = changed(pcollect, pcollect.write("empty/nothing", "").parent, {"@ibs_op/type": 1000})
    with_ibs = pcollect.write("with-ibs", f"""#!/bin/sh -e
        mount --bind {tree}/bus/event_source/devices /sys/bus/event_source/devices
        LD_PRELOAD=$MOCK exec {pcollect.program} "$@"
    """)
    with_ibs.chmod(0o755)
    pcollect.program = "unshare"

    def run(arguments, status):
        return pcollect.run("-m", with_ibs, *arguments.split(), "--", "true", status=status, env={
            **os.environ, "MOCK": str(build / "tests/mock_pmu.so"),
            "ASAN_OPTIONS": "verify_asan_link_order=0"}).stderr

    run("check -a -F 99 -e {ibs_op//,cpu-clock}", 0)
    assert "cannot count it; use 'record'" in run("stat -a -e ibs_op//", 1)
    assert "measure whole CPUs" in run("record -e ibs_op//", 1)
    assert "cannot leave out" in run("record -a -e ibs_op//u", 1)


def results(done):
    return {(check["counter"], check["way"]): check["result"]
            for check in json.loads(done.stdout)["checks"]}


def test_any_machine_verifies_its_software_events(pcollect):
    checks = results(pcollect.run("check", "--verify", "--json"))
    for way in "plain", "group", "sampled":
        assert checks["page-faults", way] == checks["task-clock", way] == "ok"


def test_a_pmu_that_counts_time_as_instructions_is_named(mocked):
    done = mocked("no-branches", "check", "--verify", "--json", status=1)
    assert "do not trust these counters here: instructions" in done.stderr
    checks = results(done)
    assert (checks["instructions", "plain"], checks["page-faults", "plain"]) == ("wrong", "ok")


@pytest.mark.parametrize("extra", ["-e cycles", "-a", "--sysfs .", "-- true"])
def test_verification_takes_no_flag_that_it_would_ignore(pcollect, extra):
    assert "--verify" in pcollect.run("check", "--verify", *extra.split(), status=2).stderr
