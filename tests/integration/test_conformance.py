"""Specs are encoded as the tables in tests/fixtures/specs say, and what `list` prints resolves."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

SPECS = Path(__file__).resolve().parent.parent / "fixtures/specs"
MACHINES = sorted(path.stem for path in SPECS.glob("*.tsv"))
FLAGS = """pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle exclude_host
    exclude_guest precise_ip sample_period sample_freq bp_type bp_addr bp_len config3""".split()


def number(value):
    return int(value, 0) if isinstance(value, str) else value


def binding_rows(name):
    """For each spec, its events as (PMU, encoding), or none if it is an error."""
    expected = defaultdict(list)
    for line in (SPECS / f"{name}.tsv").read_text().splitlines():
        if line.startswith("#"):
            continue
        spec, pmu, *words, flags, notes = line.split("\t")
        if "quirk" in notes or "or-merge" in notes:
            continue
        events = expected[spec]
        if pmu != "error":
            pairs = [flag.split("=") for flag in flags.split(",") if flag != "-"]
            events.append((pmu, (*map(number, words), sorted((k, number(v)) for k, v in pairs))))
    return expected


def encoding(event):
    attr = defaultdict(int, {name: number(value) for name, value in event["attr"].items()})
    words = (attr["type"], attr["config"], attr["config1"] or attr["bp_addr"],
             attr["config2"] or attr["bp_len"])
    return (*words, sorted((flag, attr[flag]) for flag in FLAGS if attr[flag]))


@pytest.mark.parametrize("name", MACHINES)
def test_every_binding_row(pcollect, machine, name):
    wrong = {}
    for spec, expected in binding_rows(name).items():
        done = pcollect.run("check", "--sysfs", machine(name), "--json", "-e", spec, status=None)
        assert done.returncode in (0, 1, 2), done.stderr
        events = json.loads(done.stdout)["events"] if done.returncode == 0 else []
        # The tables name a PMU only where the attr itself does.
        named = {pmu for pmu, _ in expected}
        found = [(event["pmu"] if event["pmu"] in named else "-", encoding(event))
                 for event in events]
        if sorted(found) != sorted(expected) or bool(done.returncode) == bool(expected):
            wrong[spec] = (expected, found, done.stderr or done.stdout)
    assert not wrong


@pytest.mark.parametrize("name", MACHINES)
def test_everything_listed_resolves(pcollect, machine, name):
    listed = json.loads(pcollect.run("list", "--sysfs", machine(name), "--json").stdout)
    specs = [entry["spec"] for entry in listed]
    assert len(set(specs)) == len(specs) > 40
    done = pcollect.run("check", "--sysfs", machine(name), "--json", "-e", ",".join(specs))
    units = {event["spec"]: event.get("unit") for event in json.loads(done.stdout)["events"]}
    assert units == {entry["spec"]: entry.get("unit") for entry in listed}

    named = {path.name for path in machine(name).glob("bus/event_source/devices/*/events/*")
             if "." not in path.name}
    assert named == {spec.split("/")[1].split(",")[0] for spec in specs if "/" in spec}
