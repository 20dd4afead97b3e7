"""The engine by itself: check, planning for large machines, reload and a soak."""

import json
from pathlib import Path
from typing import Iterator

from bench.framework import PCOLLECT, Bench, Command, Usage, case, require
from bench.table import BYTES, FACTOR, SECONDS, Limit, Row, Times

EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"


@case
def check(bench: Bench) -> Iterator[Row]:
    """With perf, the way to find out is to try."""
    runs = bench.compare({**bench.each_perf("stat", "-a", "-e", EVENTS, "true"),
                          PCOLLECT: [bench.pcollect, "check", "-a", "-e", EVENTS]}, rounds=20)
    yield runs.wall("`check` of four events", Times(2))


def write_machine(bench: Bench, cpus: int) -> Path:
    root = f"machine{cpus}"
    files = {"bus/event_source/devices/cpu/type": "4",
             "bus/event_source/devices/cpu/format/event": "config:0-15",
             "devices/system/cpu/online": f"0-{cpus - 1}",
             "devices/system/cpu/possible": f"0-{cpus - 1}"}
    for cpu in range(cpus):
        place = {"physical_package_id": cpu // 128, "core_id": cpu % 64}
        for name, number in place.items():
            files[f"devices/system/cpu/cpu{cpu}/topology/{name}"] = str(number)
    for name, text in files.items():
        bench.write(f"{root}/{name}", text + "\n")
    return bench.directory / root


@case
def planning(bench: Bench) -> Iterator[Row]:
    machines = {cpus: write_machine(bench, cpus) for cpus in (512, 5120)}
    sizes = {"pcollect": (512, 100), "pcollect CPUs": (5120, 100), "pcollect events": (512, 1000)}

    def plan(cpus: int, events: int) -> Command:
        return [bench.pcollect, "check", "--json", "--sysfs", machines[cpus], "-a", "--per-core",
                "-e", ",".join(f"cpu/event={number + 1}/" for number in range(events))]

    def planned(name: str, _: Usage) -> None:
        cpus, events = sizes[name]
        require(json.loads(bench.read("stdout"))["descriptors"] >= cpus * events, "a wrong plan")

    runs = bench.compare({name: plan(*size) for name, size in sizes.items()}, 5, planned)
    small = runs.wall("Plan 100 events for 512 CPUs", Limit(0.05))
    yield small
    for what in "CPUs", "events":
        large = runs.wall("", None, f"pcollect {what}")
        yield Row(f"The same with ten times the {what}, growth", FACTOR,
                  large.pcollect / small.pcollect, Limit(11))


@case
def reload(bench: Bench) -> Iterator[Row]:
    """perf has to be started again."""
    kept = ("[collect]\ninterval = 1s\n[output log]\npath = out.jsonl\n"
            f"[group kept]\nevents = {EVENTS}\n")
    configs = [bench.write(f"{event}.ini", f"{kept}[group changed]\nevents = {event}\n")
               for event in ("minor-faults", "major-faults")]

    def reloads() -> Usage:
        bench.measure([bench.program("counting_host"), "reload", *configs, 200])
        return Usage(wall=int(bench.read("stdout")) / 1e9)

    runs = bench.compare({**bench.each_perf("stat", "-a", "-e", f"{EVENTS},minor-faults", "true"),
                          PCOLLECT: reloads}, rounds=5)
    yield runs.wall("Reload with one of two groups changed", Times(2))


@case
def soak(bench: Bench) -> Iterator[Row]:
    groups = "".join(f"[group g{n}]\nevents = page-faults, context-switches\n"
                     f"[metric m{n}]\ngroup = g{n}\nexpr = \"page-faults\" / seconds\n"
                     for n in range(64))
    outputs = "".join(f"[output {name}]\nformat = {name}\npath = out.{name}\n"
                      "rotate_size = 8M\nkeep = 1\n" for name in ("csv", "jsonl", "table"))
    outputs += "[output textfile]\nformat = prometheus\npath = out.prom\n"
    config = bench.write("soak.ini", f"[collect]\ninterval = 1ms\n{groups}{outputs}")
    usage = bench.measure([bench.program("counting_host"), "soak", config, 1_000_000])
    early, late = (int(kilobytes) * 1024 for kilobytes in bench.read("stdout").split())
    yield Row("A million intervals to three rotating files and a textfile, memory growth after "
              "the first tenth", BYTES, max(0, late - early), Limit(0.5e6))
    yield Row("The same, own CPU an interval", SECONDS, usage.cpu / 1e6, None)
