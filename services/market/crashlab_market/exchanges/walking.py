"""A bound on the arithmetic of a call: most swaps cross no edge, and one can cross thousands."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from crashlab_kit.aside import aside
from crashlab_market.exchanges.pool import TooFar

T = TypeVar("T")

MAX_STOPS = 2_048
"""About what the gas of one real transaction pays for, where the words are empty."""
FEW_STOPS = 32


async def walked(walk: Callable[[int], T], max_stops: int = MAX_STOPS) -> T:
    """`walk` is told how many edges it may cross, and raises `TooFar` if it needs more."""
    with suppress(TooFar):
        return walk(FEW_STOPS)
    return await aside(walk, max(max_stops, FEW_STOPS))
