"""A scenario's hazards as a seed has them. Seed 0 changes nothing."""

from collections.abc import Mapping
from fractions import Fraction

from crashlab_market.hazards import Hazard
from crashlab_market.hazards.ranges import AnyOf
from crashlab_market.scenario.dice import Dice
from crashlab_market.world.loader import Script


def _choices(name: str, hazard: Hazard, dice: Dice) -> dict[str, object]:
    return {
        field: dice.pick(f"{name}.{field}", choice.values)
        for field, choice in hazard.declared(AnyOf).items()
        if field not in hazard.model_fields_set
    }


def _drawn(name: str, hazard: Hazard, harmful: Hazard, dice: Dice) -> Hazard:
    """`hazard` is `harmful` or its twin. A size between harmless and mild stays as written."""
    sizes: dict[str, Fraction] = {}
    for field, sized in hazard.ranges().items():
        written, label = getattr(hazard, field), f"{name}.{field}"
        is_twins_own = written != getattr(harmful, field)
        if not is_twins_own and sized.size_of(written) >= sized.mild:
            sizes[field] = sized.harmful(written, dice, label)
        elif (
            is_twins_own and sized.harmless is not None and sized.size_of(written) <= sized.harmless
        ):
            sizes[field] = sized.harmless_like(written, dice, label)
    return hazard.sized(sizes).model_copy(update=_choices(name, hazard, dice))


def _made_harmless(name: str, hazard: Hazard, dice: Dice) -> Hazard | None:
    """None for a hazard that has no harmless size."""
    sizes = {
        field: sized.harmless_like(getattr(hazard, field), dice, f"{name}.{field}")
        for field, sized in hazard.ranges().items()
        if sized.harmless is not None
    }
    return hazard.sized(sizes) if sizes else None


def hazards_of(script: Script, dice: Dice, *, twin: bool) -> Mapping[str, Hazard]:
    written = script.twin_hazards if twin else script.hazards
    if dice.seed == 0 or not script.scenario.vary.hazards:
        return written
    drawn = {
        name: _drawn(name, written[name], hazard, dice)
        if name in written
        else _made_harmless(name, hazard, dice)
        for name, hazard in script.hazards.items()
    }
    return {name: hazard for name, hazard in drawn.items() if hazard}
