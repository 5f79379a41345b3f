"""One row of the table: two contenders measured in turn, and a bound on their ratio."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

Measure = Callable[[], float]

HEADING = "| Measure | Ours | Beside | Its figure | Ratio | Target |\n|---|---:|---|---:|---:|---|"


@dataclass(frozen=True)
class Target:
    """A bound on our figure divided by the peer's."""

    bound: float
    at_least: bool = False

    def verdict(self, ratio: float) -> str:
        """The bound in words, and whether `ratio` keeps it."""
        met = ratio >= self.bound if self.at_least else ratio <= self.bound
        words = "at least" if self.at_least else "at most"
        return f"{words} {self.bound:g}: {'met' if met else '**missed**'}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _with_spread(samples: list[float], unit: str) -> str:
    spread = f"{_number(min(samples))}-{_number(max(samples))}"
    return f"{_number(statistics.median(samples))} {unit} ({spread})"


@dataclass(frozen=True)
class Comparison:
    """What to measure, and against whom."""

    title: str
    unit: str
    ours: Measure
    peer_name: str
    peer: Measure
    target: Target | None = None

    def row(self, rounds: int) -> str:
        """Measure both, taking turns to go first so that drift favours neither."""
        ours: list[float] = []
        peer: list[float] = []
        turns = [(self.ours, ours), (self.peer, peer)]
        for _ in range(rounds):
            for measure, samples in turns:
                samples.append(measure())
            turns.reverse()
        ratio = statistics.median(ours) / statistics.median(peer)
        cells = (
            self.title,
            _with_spread(ours, self.unit),
            self.peer_name,
            _with_spread(peer, self.unit),
            f"{ratio:.2f}",
            self.target.verdict(ratio) if self.target else "none",
        )
        return f"| {' | '.join(cells)} |"
