"""Holds a run's output against the truth that its workload wrote down."""

import collections
import json

Step = collections.namedtuple("Step",
                              "start end process thread comm cpu cgroup whence count program")


def counted_steps(scenario, directory, event):
    """The calls that the event should have counted."""
    watched, state = directory / "watched", "enable"
    for line in (directory / "truth").read_text().splitlines():
        if line in ("enable", "disable"):
            state = line
            continue
        if state == "disable":
            continue
        kinds = float, float, int, int, str, int, str, int, int, str
        step = Step(*(kind(word) for kind, word in zip(kinds, line.split())))
        if "/actor:" in scenario.sections[event] and step.program != "actor":
            continue  # the privileged copy is another file, which is not probed
        in_target = {"tid": lambda: step.thread == int(watched.read_text()),
                     "cgroup": lambda: step.cgroup.startswith(f"/{scenario.root}/")}
        if (in_target.get(scenario.target, lambda: True)() and step.whence in scenario.hears[event]
                and step.cpu in (scenario.watched_cpus or [step.cpu])):
            yield step._replace(cgroup="/".join(step.cgroup.split("/")[:3]),
                                count=step.count * scenario.weight.get(event, 1))


def judge_series(rows, steps):
    """No row has too much, and rows that are ok have all that happened while they were."""
    truth = sum(step.count for step in steps)
    assert sum(row["value"] or 0 for row in rows) <= truth, "too many"
    for first, row in enumerate(rows):
        assert row["status"] == "ok" or row["reason"]
        if row.get("histogram"):
            assert row["histogram"]["count"] == row["value"]
        if row.get("total_status") == "ok":
            assert row["total"] == sum(earlier["value"] or 0 for earlier in rows[:first + 1])
            assert row["total"] >= sum(step.count for step in steps if step.end < row["time"])
        value = 0
        for later in rows[first:]:
            if later["status"] != "ok":
                break
            value += later["value"]
            assert value >= sum(step.count for step in steps
                                if row["time"] < step.start and step.end < later["time"]), "too few"


def judge_counts(scenario, directory, event):
    """True if every number was exact and ok."""
    keys = scenario.per + ["whence"] * (event in scenario.by)
    lines = (directory / "out.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if row["event"] == event]
    series, truths = collections.defaultdict(list), collections.defaultdict(list)
    for row in rows:
        if row.get("comm") == "(unknown)" and row["status"] != "ok":
            continue  # what it holds is missing from the others, which must say so
        series[tuple({**row, **row.get("by", {})}.get(key) for key in keys)].append(row)
    for step in counted_steps(scenario, directory, event):
        truths[tuple(getattr(step, key) for key in keys)].append(step)
    whole = all(row["status"] == "ok" for row in rows)
    for scope in series.keys() | truths.keys():
        try:
            judge_series(series[scope], truths[scope])
            if whole or series[scope] and all(row["status"] == "ok" and row["total_status"] == "ok"
                                              for row in series[scope]):
                assert (sum(row["value"] for row in series[scope]) ==
                        sum(step.count for step in truths[scope])), "wrong, and ok"
        except AssertionError as error:
            raise AssertionError(f"{event} {dict(zip(keys, scope))}: {error}\n"
                                 f"{series[scope]}\n{truths[scope]}") from error
    return whole


def judge_samples(scenario, directory, event):
    """True if every sample was there."""
    summary = json.loads((directory / "summary-out.data").read_text())
    named = [each for each in summary["events"] if each["name"] == event]
    samples, lost = (sum(each[field] for each in named) for field in ("samples", "lost"))
    truth = sum(step.count for step in counted_steps(scenario, directory, event))
    assert summary["complete"] and samples <= truth, (event, truth, summary)
    assert samples + lost >= truth or summary["gaps"], (event, truth, summary)
    for path in directory.glob("summary-out.data.*"):
        dump = json.loads(path.read_text())
        held = sum(each["samples"] for each in dump["events"] if each["name"] == event)
        assert dump["complete"] and held <= samples, (event, samples, dump)
    return samples == truth and not summary["gaps"]


def judge(scenario, directory):
    """Fails on a wrong number. Otherwise says how the run went: exact, marked or refused."""
    log = (directory / "log").read_text()
    if int((directory / "status").read_text()) != 0:
        assert scenario.namespace and "namespace" in log, log
        return "refused"
    judge_one = judge_samples if scenario.sampling else judge_counts
    if all([judge_one(scenario, directory, event) for event in scenario.hears]):
        return "exact"
    # Marking everything would pass the checks above.
    assert scenario.disturbances or scenario.namespace or scenario.sampling, "marked without cause"
    return "marked"
