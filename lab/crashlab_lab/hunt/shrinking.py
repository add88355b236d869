"""From a failure to the fewest hazards, at the mildest sizes, that still cause it."""

import math
from dataclasses import dataclass
from fractions import Fraction

from crashlab_lab.hunt.case import Dial, HuntCase
from crashlab_lab.hunt.trying import Tried, Trier

_CONFIRMATIONS = 2
_SAMPLE = 10
"""Runs of a case that did not fail every time, to say how often it does."""
_MAX_TRIES = 6
_BISECTIONS = 4


@dataclass
class Finding:
    """It is improved in place, so that a hunt that is cut short keeps the best so far."""

    smallest: Tried
    failures: int = 1
    runs: int = 1

    def confirm(self, trier: Trier) -> None:
        self._repeat(trier, _CONFIRMATIONS)
        if self.failures < self.runs:
            self._repeat(trier, _SAMPLE - self.runs)

    def shrink(self, trier: Trier) -> None:
        for name in list(self.smallest.case.hazards):
            if len(self.smallest.case.hazards) > 1:
                self._try(trier, self.smallest.case.without(name))
        for dial in list(self.smallest.case.dials()):
            self._soften(trier, dial)

    def _repeat(self, trier: Trier, times: int) -> None:
        for tried in trier.all([self.smallest.case] * times):
            self.runs += tried.run is not None
            self.failures += tried.cause == self.smallest.cause

    def _try(self, trier: Trier, case: HuntCase) -> bool:
        """Keep a case if it fails in the same way. A failure that is rare gets more chances."""
        if not case.is_fair or case.identity == self.smallest.case.identity:
            return False
        rate = self.failures / self.runs
        for _ in range(1 if rate == 1 else min(_MAX_TRIES, math.ceil(2 / rate))):
            if (tried := trier.one(case)).cause == self.smallest.cause:
                self.smallest = tried
                return True
        return False

    def _soften(self, trier: Trier, dial: Dial) -> None:
        value = self.smallest.case.value(dial)
        passes_at, fails_at = Fraction(dial.range.mild), dial.range.size_of(value)

        def fails(size: Fraction) -> bool:
            return self._try(
                trier, self.smallest.case.turned(dial, dial.range.value_of(size, value))
            )

        if fails_at <= passes_at or fails(passes_at):
            return
        for _ in range(_BISECTIONS):
            middle = dial.between(passes_at, fails_at)
            passes_at, fails_at = (passes_at, middle) if fails(middle) else (middle, fails_at)
