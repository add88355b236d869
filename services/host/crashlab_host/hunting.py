"""What a hunt needs of the market: grounds to hunt on, and how each hazard may vary."""

from crashlab_market.hazards import HAZARDS
from crashlab_market.hazards.ranges import AnyOf, Conduct, Range
from crashlab_market.scenario.dice import Dice
from crashlab_market.world.cases import Ground, Settings, grounds_of, written
from crashlab_market.world.dangers import dangers, doubts
from crashlab_market.world.loader import built_in_text

__all__ = [
    "HAZARDS",
    "AnyOf",
    "Conduct",
    "Dice",
    "Ground",
    "Range",
    "Settings",
    "built_in_text",
    "dangers",
    "doubts",
    "grounds_of",
    "written",
]
