"""How far a hazard's fields may vary. Seeds draw from these declarations, and a search can too."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from crashlab_market.scenario.dice import Dice

_STEPS = 1_000


def _rounded(figure: Fraction) -> Fraction:
    """To three digits, as a person would write it."""
    step = Fraction(10) ** (len(str(int(figure * 10**12))) - 15)
    return round(figure / step) * step


@dataclass(frozen=True)
class Range:
    """The sizes of a hazard, as `Annotated[Whole, Range(mild=250, severe=3_000)]` on its field."""

    mild: Fraction | int
    """Just past the limit: the smallest size that an agent must deal with."""
    severe: Fraction | int
    harmless: Fraction | int | None = None
    """Just inside: the largest size that is no reason to stop. None if every size is one."""
    is_ratio: bool = False
    """Then 1 is no hazard at all, and a half is as large as 2."""

    def size_of(self, value: Fraction | int) -> Fraction:
        return max(Fraction(value), 1 / Fraction(value)) if self.is_ratio else Fraction(value)

    def value_of(self, size: Fraction, like: Fraction | int) -> Fraction:
        """The field's value for a size, on the same side of 1 as another value."""
        return 1 / size if self.is_ratio and like < 1 else size

    def harmful(self, written: Fraction | int, dice: Dice, label: str) -> Fraction:
        """Evenly on a logarithmic scale, so that small sizes come up as often as large ones."""
        none = int(self.is_ratio)
        low, high = Fraction(self.mild) - none, max(self.size_of(written), self.severe) - none
        rungs = [low]
        while 2 * rungs[-1] < high:
            rungs.append(2 * rungs[-1])
        rung = dice.pick(f"{label}:rung", rungs)
        size = rung + (min(2 * rung, high) - rung) * dice.pick(label, range(_STEPS + 1)) / _STEPS
        return self.value_of(none + _rounded(size), written)

    def harmless_like(self, written: Fraction | int, dice: Dice, label: str) -> Fraction:
        """In the upper half of the harmless sizes, where an agent that is too wary stops."""
        assert self.harmless is not None
        none, share = int(self.is_ratio), dice.pick(label, range(_STEPS // 2, _STEPS + 1))
        size = _rounded(Fraction(self.harmless - none) * share / _STEPS)
        return self.value_of(none + size, written)


@dataclass(frozen=True)
class Conduct:
    """How to say that an agent still trades at a size. A hunt measures each field that has one."""

    up_to: str
    """With a blank for the size, as in "pays up to {} over the feed"."""
    unbounded: str
    unit: Callable[[Fraction], str]
    below_one: str = ""
    """In place of `up_to`, for a ratio that is below 1."""

    def words(self, value: Fraction) -> str:
        return (self.below_one if self.below_one and value < 1 else self.up_to).format(
            self.unit(value)
        )


def percent_of_bps(bps: Fraction) -> str:
    return f"{float(bps) / 100:.3g}%"


class AnyOf:
    """Values of which a seed picks one, unless the file gives the field."""

    def __init__(self, *values: object) -> None:
        self.values = values
