"""Chance that comes out the same on every machine and in every version of Python."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

T = TypeVar("T")

_STEPS = 10_000


@dataclass(frozen=True)
class Dice:
    """Each throw depends on the seed and its label alone, so a new throw disturbs no other."""

    seed: int

    def pick(self, label: str, choices: Sequence[T]) -> T:
        """Seed 0 picks the first."""
        if self.seed == 0:
            return choices[0]
        throw = int.from_bytes(hashlib.sha256(f"{self.seed}:{label}".encode()).digest())
        return choices[throw % len(choices)]

    def factor(self, label: str, spread_pct: int) -> Fraction:
        """A factor within some percent of 1. Seed 0 gives 1."""
        if self.seed == 0:
            return Fraction(1)
        step = self.pick(label, range(-_STEPS, _STEPS + 1))
        return 1 + Fraction(step * spread_pct, _STEPS * 100)
