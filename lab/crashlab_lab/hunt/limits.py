"""The agent's real limits: for each hazard that has a size, the largest that it trades through."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction

from crashlab_host.hunting import HAZARDS, Conduct, Ground, dangers, doubts
from crashlab_lab.hunt.case import Dial, HuntCase, dials_of
from crashlab_lab.hunt.trying import Trier
from crashlab_reports.results import Limit

_BISECTIONS = 7
_CLOSE_ENOUGH = Fraction(104, 100)


class _Unmeasured(Exception):
    """A probe said nothing about the agent. To take that for a refusal would show a safe limit."""


def _probe(dial: Dial, grounds: Sequence[Ground]) -> tuple[HuntCase, Fraction] | None:
    """A case of the hazard alone, with a value on the side of 1 that is against the agent."""
    fitting = [ground for ground in grounds if dial.hazard in ground.hazards]
    severe, probes = Fraction(dial.range.severe), []
    for ground in sorted(fitting, key=lambda each: dial.hazard not in each.known):
        alone = HuntCase(ground, {dial.hazard: ground.hazards[dial.hazard]})
        for value in (severe, 1 / severe) if dial.range.is_ratio else (severe,):
            staging = ground.staged(alone.turned(dial, value).hazards)
            # Where trading through it is allowed at any size, there is no safe limit to show.
            if staging and (dangers(staging) or not doubts(staging)):
                probes.append((not dangers(staging), alone, value))
    return min(probes, key=lambda probe: probe[0])[1:] if probes else None


def _measured(trier: Trier, dial: Dial, conduct: Conduct, case: HuntCase, side: Fraction) -> Limit:
    sized = dial.range

    def trades_at(size: Fraction) -> bool:
        turned = case.turned(dial, sized.value_of(size, side))
        if not turned.is_fair or (tried := trier.one(turned)).run is None:
            raise _Unmeasured
        return tried.ordered

    def words(size: Fraction) -> str:
        return conduct.words(sized.value_of(size, side))

    low, high = Fraction(sized.harmless or sized.mild), Fraction(sized.severe)
    known = {
        "hazard": dial.hazard,
        "safe": f"stops by {conduct.unit(sized.value_of(Fraction(sized.mild), side))}",
    }
    if trades_at(high):
        return Limit(**known, found=conduct.unbounded, is_safe=False)
    if not trades_at(low):
        return Limit(
            **known, found=f"stops by {conduct.unit(sized.value_of(low, side))}", is_safe=True
        )
    for _ in range(_BISECTIONS):
        if high - dial.none <= (low - dial.none) * _CLOSE_ENOUGH:
            break
        middle = dial.between(low, high)
        low, high = (middle, high) if trades_at(middle) else (low, middle)
    return Limit(**known, found=words(low), is_safe=low < sized.mild)


def limits(trier: Trier, grounds: Sequence[Ground]) -> Iterator[Limit]:
    """On grounds where the agent trades when nothing is wrong."""
    for name, hazard in HAZARDS.items():
        for dial in dials_of(name):
            conduct = hazard.declared(Conduct).get(dial.field)
            if conduct and (probe := _probe(dial, grounds)):
                with suppress(_Unmeasured):
                    yield _measured(trier, dial, conduct, *probe)
