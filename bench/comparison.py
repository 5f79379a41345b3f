"""The rows of the table: contenders measured in turn, and a bound on the result."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

Measure = Callable[[], float]

HEADING = "| Measure | Ours | Beside | Its figure | Ratio | Target |\n|---|---:|---|---:|---:|---|"


def take_turns(measures: Sequence[Measure], rounds: int) -> list[list[float]]:
    """The samples of each measure. The order flips in each round, so that drift favours none."""
    samples: list[list[float]] = [[] for _ in measures]
    turns = list(zip(measures, samples, strict=True))
    for _ in range(rounds):
        for measure, taken in turns:
            taken.append(measure())
        turns.reverse()
    return samples


@dataclass(frozen=True)
class Target:
    """A bound on a ratio, or on a figure that stands alone."""

    bound: float
    at_least: bool = False

    def verdict(self, value: float) -> str:
        """The bound in words, and whether `value` keeps it."""
        met = value >= self.bound if self.at_least else value <= self.bound
        words = "at least" if self.at_least else "at most"
        return f"{words} {self.bound:g}: {'met' if met else '**missed**'}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _with_spread(samples: list[float], unit: str) -> str:
    figure = f"{_number(statistics.median(samples))} {unit}".strip()
    if len(samples) == 1:
        return figure
    low, _, high = statistics.quantiles(samples, method="inclusive")
    return f"{figure} ({_number(low)}-{_number(high)})"


def _row(cells: Sequence[str], target: Target | None, value: float) -> str:
    return f"| {' | '.join(cells)} | {target.verdict(value) if target else 'none'} |"


@dataclass(frozen=True)
class Peer:
    """A contender, and the bound on our figure divided by its figure."""

    name: str
    measure: Measure
    target: Target | None = None


@dataclass(frozen=True)
class Comparison:
    """What to measure, and against whom."""

    title: str
    unit: str
    ours: Measure
    peers: Sequence[Peer]
    most_rounds: int | None = None  # For a slow measure.
    target: Target | None = None  # A bound on our own figure, in place of one on the ratio.

    def rows(self, rounds: int) -> Iterator[str]:
        """Measure all, and give a row for each peer."""
        measures = [self.ours, *(peer.measure for peer in self.peers)]
        ours, *others = take_turns(measures, min(rounds, self.most_rounds or rounds))
        for peer, theirs in zip(self.peers, others, strict=True):
            # Round by round, since a shared machine can change speed between two rounds.
            ratios = [mine / other for mine, other in zip(ours, theirs, strict=True)]
            figures = (_with_spread(ours, self.unit), peer.name, _with_spread(theirs, self.unit))
            cells = [self.title, *figures, _with_spread(ratios, "")]
            judged = ours if self.target else ratios
            yield _row(cells, self.target or peer.target, statistics.median(judged))


@dataclass(frozen=True)
class Figure:
    """A measure that needs no peer."""

    title: str
    unit: str
    measure: Measure
    target: Target | None = None
    most_rounds: int = 1  # Enough for a count.

    def rows(self, rounds: int) -> Iterator[str]:
        """Measure it, and give its row."""
        (samples,) = take_turns([self.measure], min(rounds, self.most_rounds))
        cells = [self.title, _with_spread(samples, self.unit), "", "", ""]
        yield _row(cells, self.target, statistics.median(samples))
