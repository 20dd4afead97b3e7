"""`pcollect diff` on recordings of two builds, which differ in their names and addresses."""

import json

import pytest


@pytest.fixture
def builds(pcollect, build):
    for side in "before", "after":
        pcollect.run("record", "-e", "page-faults:u", "--period", 1, "-g", "-o", side, "--",
                     build / f"tests/build_{side}")
    return pcollect


def diff(pcollect, *flags):
    return [json.loads(line) for line in pcollect.run("diff", "--json", *flags).stdout.splitlines()]


def test_the_function_that_does_more_is_first(builds):
    total, first, *rest = diff(builds, "before", "after")
    assert (first["sym"], first["before"]["value"], first["after"]["value"]) == ("parse", 300, 900)
    assert (total["verdict"], first["verdict"]) == ("more", "more")
    assert {row["verdict"] for row in rest} == {"noise"}
    assert [row["difference"] for row in rest if row["sym"] in ("render", "save")] == [0, 0]
    assert diff(builds, "after", "before")[1]["verdict"] == "less"
    lines = builds.run("diff", "before", "after", "-n", 1).stdout.splitlines()
    assert lines[4].split()[:4] == ["300", "900", "+600,", "+200.0%"]
    assert lines[4].endswith("parse (build_after)") and "more; -n 0 shows all" in lines[5]


def test_the_function_that_takes_longer_is_first(pcollect, build):
    """Each sample stands for as much time as it should, however often they were taken."""
    for side, period in ("before", 100_000), ("after", 200_000):
        pcollect.run("record", "-e", "cpu-clock:u", "--period", period, "-o", side, "--",
                     build / f"tests/build_{side}")
    first = diff(pcollect, "before", "after")[1]
    assert (first["sym"], first["verdict"], first["unit"]) == ("parse", "more", "ns")


def test_shares_leave_the_total_as_it_is(builds):
    total, *rows = diff(builds, "before", "after", "--shares")
    assert total["difference"] == pytest.approx(0, abs=1e-6)
    assert [(row["sym"], row["verdict"]) for row in rows[:2]] == [
        ("parse", "more"), ("render", "less")]


@pytest.mark.parametrize("flags, status, message", [
    ("parse=100%", 3, "parse (build_after) in page-faults:u changed by +200.0%"),
    ("page-faults=10%", 3, "above the limit"),
    ("render=10%", 0, "changed by 0.0%"),
    ("rendre=10%", 2, "did you mean 'render'"),
    ("page-faults=10% --shares", 2, "neither file has"),
    ("page-faults=10% --comm build_before", 1, "it has no samples")])
def test_gates(builds, flags, status, message):
    done = builds.run("diff", "before", "after", "--fail-above", *flags.split(), status=status)
    assert message in done.stderr


def test_a_recording_that_is_cut_off_passes_no_gate(builds):
    after = builds.directory / "after"
    after.write_bytes(after.read_bytes()[:-20])
    done = builds.run("diff", "before", "after", "--fail-above", "page-faults=500%", status=1)
    assert "incomplete" in done.stderr and "incomplete" in done.stdout


def test_recordings_of_different_events_are_refused(pcollect):
    for name in "page-faults:u", "minor-faults:u":
        pcollect.run("record", "-e", name, "-o", name[:4], "true")
    assert "page has page-faults:u, and mino has minor-faults:u" in pcollect.run(
        "diff", "page", "mino", status=2).stderr
