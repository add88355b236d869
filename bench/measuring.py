"""What a benchmark gives back, and how it compares two things on a machine that is never still."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class AtLeast:
    ratio: float

    def is_met_by(self, ratio: float) -> bool:
        return ratio >= self.ratio

    def __str__(self) -> str:
        return f"≥ {self.ratio:g}×"


@dataclass(frozen=True)
class AtMost:
    ratio: float

    def is_met_by(self, ratio: float) -> bool:
        return ratio <= self.ratio

    def __str__(self) -> str:
        return f"≤ {self.ratio:g}×"


class Pair(NamedTuple):
    figure: float
    baseline: float

    @property
    def ratio(self) -> float:
        return self.figure / self.baseline


@dataclass(frozen=True)
class Line:
    """A figure that has a target, relative to a baseline in the same unit."""

    what: str
    against: str
    measured: Pair
    unit: str
    target: AtLeast | AtMost

    @property
    def is_met(self) -> bool:
        return self.target.is_met_by(self.measured.ratio)


@dataclass(frozen=True)
class Figure:
    """A figure to plan with. It has no target."""

    what: str
    value: float
    unit: str


def alternate(subject: Callable[[], float], baseline: Callable[[], float], *, rounds: int) -> Pair:
    """The median of each, after one round to warm up.

    They take turns, and turns at going first, so that whatever else the machine does hits both.
    """
    figures: list[float] = []
    baselines: list[float] = []
    turns = [(subject, figures), (baseline, baselines)]
    for _ in range(1 + rounds):
        for measure, results in turns:
            results.append(measure())
        turns.reverse()
    return Pair(statistics.median(figures[1:]), statistics.median(baselines[1:]))


def seconds(work: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s
