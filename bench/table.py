"""Results, their targets, and the Markdown table."""

from dataclasses import dataclass, field
from typing import Callable, Iterable, Mapping


def figure(number: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{number:,.0f}" if abs(number) >= 99.95 else f"{number:#.3g}" if number else "0"


def scaled(*units: tuple[float, str]) -> Callable[[float], str]:
    def show(value: float) -> str:
        size, name = next((unit for unit in units if abs(value) >= unit[0]), units[-1])
        return f"{figure(value / size)} {name}"
    return show


@dataclass(frozen=True)
class Unit:
    show: Callable[[float], str]
    more_is_better: bool = False


SECONDS = Unit(scaled((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")))
BYTES = Unit(scaled((1e9, "GB"), (1e6, "MB"), (1e3, "kB")))
SHARE = Unit(lambda share: f"{100 * share:.1f}%", more_is_better=True)
OVERHEAD = Unit(lambda share: f"{100 * share:.1f}%")
FACTOR = Unit(lambda factor: f"{factor:.2f}x")


@dataclass(frozen=True)
class Times:
    """That many times better than the best peer."""
    ratio: float


@dataclass(frozen=True)
class Limit:
    """No worse than this, in the row's unit."""
    value: float


@dataclass(frozen=True)
class Row:
    title: str
    unit: Unit
    pcollect: float
    target: Times | Limit | None
    peers: Mapping[str, float] = field(default_factory=dict)
    floor: float | None = None

    def best_peer(self) -> tuple[str, float] | None:
        choose = max if self.unit.more_is_better else min
        return choose(self.peers.items(), key=lambda peer: peer[1]) if self.peers else None

    def advantage(self, other: float) -> float:
        """How many times better than `other` pcollect is."""
        over, under = (self.pcollect, other) if self.unit.more_is_better else (other, self.pcollect)
        return over / under if under > 0 else float("inf") if over >= under else 0

    def met(self) -> bool:
        if isinstance(self.target, Limit):
            return self.advantage(self.target.value) >= 1
        peer = self.best_peer()
        return not self.target or bool(peer and self.advantage(peer[1]) >= self.target.ratio)

    def goal(self) -> str:
        if isinstance(self.target, Limit):
            return f"{'≥' if self.unit.more_is_better else '≤'} {self.unit.show(self.target.value)}"
        return f"{self.target.ratio:g}x" if self.target else ""

    def cells(self) -> list[str]:
        peer = self.best_peer()
        return [self.title,
                f"{peer[0]}: {self.unit.show(peer[1])}" if peer else "",
                self.unit.show(self.pcollect),
                f"{self.advantage(peer[1]):.1f}x" if peer else "",
                self.goal() + ("" if self.met() else " **missed**"),
                "" if self.floor is None else self.unit.show(self.floor)]


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def markdown(rows: Iterable[Row]) -> str:
    heading = ["case", "best peer", "pcollect", "ratio", "target", "floor"]
    rule = ["---", "---", "---:", "---:", "---:", "---:"]
    return "\n".join(map(line, [heading, rule, *(row.cells() for row in rows)]))
