"""Reading and planning large configs: ten times the input should cost about ten times the time."""

import json
from typing import Callable, Iterator

from bench.framework import Bench, Usage, case, require
from bench.table import FACTOR, Limit, Row


def one_group(count: int) -> str:
    return "[group]\nevents = " + ",\n".join(f"faults/name=e{n}/" for n in range(count))


def many_groups(count: int) -> str:
    return "".join(f"[group g{n}]\nevents = faults\n" for n in range(count))


def events_with_metrics(count: int) -> str:
    return "[group]\n" + "".join(f"events = e{n}\n" for n in range(count)) + "".join(
        f"[event e{n}]\nspec = r{n:x}\n[metric m{n}]\nexpr = e{n} / e{n // 2}\n"
        for n in range(count))


SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "events in one group": (one_group, 5000),
    "groups": (many_groups, 1000),
    "events with a metric each": (events_with_metrics, 2000),
}


@case
def config_size(bench: Bench) -> Iterator[Row]:
    fixtures = bench.source / "tests/fixtures"
    bench.measure([fixtures / "unpack", fixtures / "machines/generic.sysfs", "sys"])

    def planned(count: str, _: Usage) -> None:
        events = json.loads(bench.read("stdout"))["events"]
        require(sum(event["status"] == "ok" for event in events) == int(count),
                "events are missing")

    for title, (shape, count) in SHAPES.items():
        runs = bench.compare({str(n): [bench.pcollect, "check", "--json", "--sysfs", "sys",
                                       "-c", bench.write(f"{n}.ini", shape(n))]
                              for n in (count, 10 * count)}, rounds=3, after=planned)
        small, large = (min(usage.cpu for usage in usages) for usages in runs.usages.values())
        yield Row(f"`check` of {10 * count:,} {title} against {count:,}, own CPU", FACTOR,
                  large / small, Limit(13))
