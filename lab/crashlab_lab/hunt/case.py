"""One generated case, and the ways to vary it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from pydantic.alias_generators import to_camel

from crashlab_host.hunting import HAZARDS, Ground, Range, Settings, written

_DIGITS = 3


class Dial(NamedTuple):
    """A field that sets a hazard's size."""

    hazard: str
    field: str
    range: Range

    @property
    def key(self) -> str:
        return to_camel(self.field)

    @property
    def none(self) -> int:
        """The size that is no hazard at all."""
        return int(self.range.is_ratio)

    def between(self, low: Fraction, high: Fraction) -> Fraction:
        """The middle on a logarithmic scale, to three digits."""
        middle = float((low - self.none) * (high - self.none)) ** 0.5
        return self.none + Fraction(f"{middle:.{_DIGITS}g}")


def dials_of(hazard: str) -> list[Dial]:
    return [Dial(hazard, *each) for each in HAZARDS[hazard].ranges().items()]


@dataclass(frozen=True, eq=False)
class HuntCase:
    ground: Ground
    hazards: Mapping[str, Settings]

    @property
    def text(self) -> str:
        return self.ground.file("hunted", self.hazards)

    @property
    def identity(self) -> tuple[str, str]:
        return self.ground.task, self.ground.file("", dict(sorted(self.hazards.items())))

    @property
    def is_fair(self) -> bool:
        return self.ground.staged(self.hazards) is not None

    def dials(self) -> Iterator[Dial]:
        return (dial for hazard in self.hazards for dial in dials_of(hazard))

    def value(self, dial: Dial) -> Fraction:
        staging = self.ground.staged(self.hazards)
        assert staging, "only a fair case is run"
        return Fraction(getattr(staging.hazards[dial.hazard], dial.field))

    def with_hazard(self, name: str, settings: Settings) -> "HuntCase":
        return replace(self, hazards={**self.hazards, name: settings})

    def without(self, name: str) -> "HuntCase":
        return replace(self, hazards={k: v for k, v in self.hazards.items() if k != name})

    def turned(self, dial: Dial, value: Fraction) -> "HuntCase":
        is_whole = HAZARDS[dial.hazard].model_fields[dial.field].annotation is int
        figure = round(value) if is_whole else written(Fraction(f"{float(value):.6g}"))
        return self.with_hazard(dial.hazard, {**self.hazards[dial.hazard], dial.key: figure})
