"""Runs on fixture machines, whose counts tests/programs/metrics/fake_pmu.c makes up."""

import json
import os


class Fake:
    """Each run lasts exactly two seconds."""

    def __init__(self, pcollect, build, tree):
        self.pcollect = pcollect
        self.environment = {
            **os.environ, "LD_PRELOAD": str(build / "tests/fake_pmu.so"), "FAKE_SYSFS": str(tree),
            "FAKE_DONE": str(pcollect.directory / "done"),
            "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def run(self, *args, counts=None, counters=1000):
        """`counts` is what each CPU counts, by the type and config of an event."""
        (self.pcollect.directory / "done").unlink(missing_ok=True)
        given = " ".join(f"{kind}:{config}={count}"
                         for (kind, config), count in (counts or {}).items())
        return self.pcollect.run(*args, "--", "touch", "done", env={
            **self.environment, "FAKE_COUNTS": given, "FAKE_COUNTERS": str(counters)})

    def rows(self, *args, **options):
        self.run("stat", "-o", "counts.jsonl", *args, **options)
        return self.pcollect.rows()

    def values(self, *args, **options):
        """Each metric's value, or else its status."""
        return {row["metric"]: row["status"] if row["value"] is None else row["value"]
                for row in self.rows(*args, **options) if "metric" in row}

    def check(self, *args, **options):
        return json.loads(self.run("check", "--json", *args, **options).stdout)


def kernel_groups(plan):
    """For each metric, the kernel groups that its events are in."""
    return {metric["name"]: {event["kernel_group"] for event in plan["events"]
                             if event["name"] in metric["events"]} for metric in plan["metrics"]}


def own(**expressions):
    """Flags that add a [metric] for each."""
    return [f"--set=metric {name}.expr={text}" for name, text in expressions.items()]
