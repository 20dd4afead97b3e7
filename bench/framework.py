"""What a case is written with: running contenders in turn, and what each run cost."""

import shutil
import statistics
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping, Sequence

from bench.table import BYTES, SECONDS, Limit, Row, Times, Unit

TRACEFS = Path("/sys/kernel/tracing")
PCOLLECT, FLOOR = "pcollect", "floor"
# In the order of the kernel's numbers for them.
SOFTWARE = ["cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
            "minor-faults", "major-faults"]


def type_and_config(event: str) -> str:
    if ":" in event:
        return f"2:{int((TRACEFS / 'events' / event.replace(':', '/') / 'id').read_text())}"
    return f"1:{SOFTWARE.index(event.split('/')[0])}"


class Failure(Exception):
    """A contender failed or gave a wrong result, so its time means nothing."""


class Unavailable(Exception):
    """This machine cannot run the case."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Failure(message)


def tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def require_no_loss(event: Mapping[str, int]) -> None:
    """Takes one of the events of `report --summary --json`."""
    require(not event["lost"],
            f"pcollect kept {event['samples']:,} samples and lost {event['lost']:,}")


def installed(name: str) -> str:
    if not (path := shutil.which(name)):
        raise Unavailable(f"{name} is not installed")
    return path


@dataclass
class Usage:
    wall: float = 0      # seconds
    cpu: float = 0       # of the process's own threads, without the command that it measures
    all_cpu: float = 0   # with its children
    rss: float = 0       # peak bytes, of it or of a larger child
    all_wall: float = 0  # until what it left running has ended too
    more: dict[str, float] = field(default_factory=dict)  # a case's own figures

    @staticmethod
    def parse(text: str) -> "Usage":
        """From what the `measure` program wrote."""
        wall, cpu, all_cpu, rss, all_wall = map(int, text.split())
        return Usage(wall / 1e9, cpu / 1e9, all_cpu / 1e9, rss * 1024, all_wall / 1e9)


Command = Sequence[object]
Contender = Command | Callable[[], Usage]


@dataclass
class Runs:
    """Each contender's runs. Rows show their medians."""
    usages: dict[str, list[Usage]]

    def row(self, title: str, unit: Unit, pick: Callable[[Usage], float],
            target: Times | Limit | None, ours: str = PCOLLECT) -> Row:
        medians = {name: statistics.median(map(pick, runs)) for name, runs in self.usages.items()}
        peers = {name: value for name, value in medians.items()
                 if name != FLOOR and not name.startswith(PCOLLECT)}
        return Row(title, unit, medians[ours], target, peers, medians.get(FLOOR))

    def wall(self, title: str, target: Times | Limit | None, ours: str = PCOLLECT) -> Row:
        return self.row(f"{title}, wall time", SECONDS, lambda usage: usage.wall, target, ours)

    def cpu(self, title: str, target: Times | Limit | None, ours: str = PCOLLECT) -> Row:
        return self.row(f"{title}, own CPU", SECONDS, lambda usage: usage.cpu, target, ours)

    def rss(self, title: str, target: Times | Limit | None, ours: str = PCOLLECT) -> Row:
        return self.row(f"{title}, peak memory", BYTES, lambda usage: usage.rss, target, ours)


@dataclass
class Bench:
    """One case's surroundings. Commands run in `directory`, which is empty at first."""
    source: Path
    build: Path
    directory: Path
    perfs: Mapping[str, Path]  # by name, such as "perf 6.1"

    @property
    def pcollect(self) -> Path:
        return self.build / "installed/bin/pcollect"

    def program(self, name: str) -> Path:
        """What bench/programs/NAME.c was built into."""
        path = self.build / "bench" / name
        if not path.exists():
            raise Unavailable(f"{name} was not built")
        return path

    def each_perf(self, *args: object) -> dict[str, Command]:
        return {name: [perf, *args] for name, perf in self.perfs.items()}

    def count_floor(self, target: object, events: Iterable[str], milliseconds: int = 0,
                    intervals: int = 0) -> Command:
        """The bare system calls for counting these events. Its rows go to the file `out`."""
        return [self.program("count_floor"), "out", milliseconds * 1000, intervals, target,
                *map(type_and_config, events)]

    def write(self, name: str, text: str) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def read(self, name: str) -> str:
        return (self.directory / name).read_text(errors="replace")

    def measure(self, command: Command, status: int = 0) -> Usage:
        """Runs it to its end. What it prints goes to the files `stdout` and `stderr`."""
        words = [str(word) for word in (self.program("measure"), "usage", *command)]
        with (open(self.directory / "stdout", "w") as out,
              open(self.directory / "stderr", "w") as err):
            done = subprocess.run(words, cwd=self.directory, stdin=subprocess.DEVNULL, stdout=out,
                                  stderr=err, check=False)
        if done.returncode != status:
            raise Failure(f"{' '.join(words[2:])[:200]} ended with {done.returncode}: "
                          f"{self.read('stderr')[-2000:]}")
        return Usage.parse(self.read("usage"))

    def compare(self, contenders: Mapping[str, Contender], rounds: int = 3,
                after: Callable[[str, Usage], None] | None = None) -> Runs:
        """Runs each once a round, in an order that turns, so that drift hits all alike.

        A name is FLOOR, starts with PCOLLECT, or is a peer's. `after` sees each run's files, to
        check the result or to add figures to `more`.
        """
        names = list(contenders)
        runs = Runs({name: [] for name in names})
        for turn in range(rounds):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                contender = contenders[name]
                usage = contender() if callable(contender) else self.measure(contender)
                if after:
                    after(name, usage)
                runs.usages[name].append(usage)
        return runs

    @contextmanager
    def background(self, command: Command,
                   stderr: int | None = None) -> Iterator["subprocess.Popen[str]"]:
        """Runs it, with pipes to its input and output, until the block ends."""
        with subprocess.Popen([str(word) for word in command], cwd=self.directory, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=stderr) as process:
            try:
                yield process
            finally:
                process.kill()


Case = Callable[[Bench], Iterable[Row]]
CASES: dict[str, Case] = {}


def case(function: Case) -> Case:
    """Makes a generator of rows a case, named after the function."""
    name = function.__name__.replace("_", "-")
    assert name not in CASES, f"two cases are named {name}"
    CASES[name] = function
    return function
