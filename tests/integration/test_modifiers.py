"""No key or modifier is accepted and then ignored."""

import pytest
from recording_support import header
from sources_support import plan

CALLS = "syscalls:sys_enter_getppid"
SPIN = ("sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done")


@pytest.mark.root
@pytest.mark.parametrize("target, specs", [
    ((), ["task-clock:u", "task-clock:k", "cpu-clock:h", "task-clock:H", "{task-clock}:u", "cs:u",
          "page-faults:G", "page-faults:h", "software/config=1/u", "raw_syscalls:sys_enter:u",
          f"{CALLS}:k"]),
    (("-a",), ["cpu-clock:I", "cs:I"])])
def test_an_event_whose_modifier_is_not_applied_has_no_value(pcollect, target, specs):
    counted, *rest = pcollect.stat(*target, "-e", ",".join(["faults", *specs]), "--", "true")
    assert counted["status"] == "ok" and len(rest) == len(specs)
    for row in rest:
        assert (row["status"], row["value"]) == ("unsupported", None) and row["reason"], row


@pytest.mark.root
def test_modifiers_that_hold_are_kept(pcollect):
    specs = "task-clock:uk,task-clock:I,task-clock:GH,cs:k,page-faults:H,page-faults:u,faults:k"
    assert {row["status"] for row in pcollect.stat("-e", specs, "--", "true")} == {"ok"}
    pcollect.run("record", "-a", "-e", "cpu-clock:I", "--", "true")


def test_a_run_with_nothing_else_is_refused(pcollect):
    assert "alike" in pcollect.run("stat", "-e", "task-clock:u", "--", "true", status=1).stderr
    assert "always be 0" in pcollect.run("record", "-e", "cs:u", "--", "true", status=1).stderr
    carried = pcollect.run("record", "-e", "{faults,task-clock}:uS", "--", "true", status=1)
    assert "alike" in carried.stderr


def test_a_sampled_clock_keeps_to_user_space(pcollect):
    pcollect.run("record", "-e", "cpu-clock:u", "-o", "samples.jsonl", "--", *SPIN)
    addresses = [int(row["ip"], 16) for row in pcollect.rows("samples.jsonl") if "ip" in row]
    assert addresses and max(addresses) < 1 << 63


def test_hardware_takes_guests_and_levels(pcollect, machine):
    events = plan(pcollect, machine("intel-server"), "-e", "cycles:G,cycles:h,cycles:k")
    assert [event["status"] for event in events] == ["ok"] * 3


@pytest.mark.parametrize("spec", ["faults:up", "faults:uP", "faults:uS", "faults/period=9/u"])
def test_what_only_shapes_samples_is_named_in_a_count(pcollect, spec):
    assert "has no effect" in pcollect.run("stat", "-e", spec, "--", "true").stderr


def test_keys_for_counting_are_errors_in_a_group_that_samples(pcollect):
    pcollect.write("c.ini", "[group g]\nevents = cpu-clock\nfrequency = 99\nper = cpu\n")
    assert "c.ini:4: 'per' is for" in pcollect.run("check", "-c", "c.ini", status=2).stderr
    assert "-I is for" in pcollect.run("record", "-I", 100, "--", "true", status=2).stderr


@pytest.mark.parametrize("rest", ["frequency=99\n[event e]\nspec=cpu-clock:u\nunit=ns",
                                  "[event e]\nspec=faults\n[output o]\npath=o.prom\ntimeout=1s"])
def test_a_key_that_does_not_apply_is_named(pcollect, rest):
    pcollect.write("c.ini", f"[group g]\nevents=e\n{rest}\n")
    assert "no effect" in pcollect.run("-c", "c.ini", "--", "true").stderr


@pytest.mark.root
@pytest.mark.parametrize("spec", ["cpu-clock/percore=1/", "cpu-clock/call-graph=fp/"])
def test_a_term_of_perf_that_changes_nothing_here_is_taken_with_a_warning(pcollect, spec):
    assert "has no effect" in pcollect.run("check", "-a", "-e", spec).stderr


@pytest.mark.root
@pytest.mark.parametrize("spec", ["duration_time", "user_time", "system_time"])
def test_the_times_that_perf_has_as_events_are_taken(pcollect, spec):
    pcollect.run("check", "-a", "-e", spec)


@pytest.mark.root
def test_a_percore_event_has_a_row_for_each_core(pcollect):
    rows = pcollect.stat("-a", "-A", "-e", "cpu-clock/percore=1,name=core/,cs", "--", "true")
    cores = [(row["package"], row["core"], row.get("cpu"))
             for row in rows if row["event"] == "core"]
    assert sorted(cores) == sorted({(row["package"], row["core"], None)
                                    for row in rows if "cpu" in row})


@pytest.mark.parametrize("flags", [[], ["-g"], ["--call-graph", "dwarf"]])
def test_call_graph_sets_the_stacks_of_one_event(pcollect, flags):
    def stacks():
        return {event["name"]: (int(event["attr"]["sample_type"], 0) & 0x2020,
                                event["attr"].get("sample_stack_user"))
                for event in header(pcollect)["events"] if event["name"][:5] != "dummy"}

    specs = ["faults/name=none,call-graph=no/u", "faults/name=fp,call-graph=fp/u",
             "faults/name=dwarf,call-graph=dwarf,stack-size=1024/u"]
    pcollect.run("record", *flags, "-e", ",".join(specs), "--", "true")
    expected = {"none": (0, None), "fp": (0x20, None), "dwarf": (0x2020, 1024)}
    assert stacks() == expected
    pcollect.run("report", "-g")
    pcollect.write("again.ini", pcollect.run("report", "--config").stdout)
    pcollect.run("-c", "again.ini", "--", "true")
    assert stacks() == expected
