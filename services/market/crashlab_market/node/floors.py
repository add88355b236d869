"""A transaction's true floor, found as an attacker would: by moving the price ahead of it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.hazards.hazard import Swap
from crashlab_market.hazards.rivals import push_down_to
from crashlab_market.stage.routing import Route
from crashlab_protos.v1.truth_pb2 import Fill

_STEPS = 10**6
"""The search ends within a hundredth of a basis point, on the side at which it still trades."""


class Floor(NamedTuple):
    pushed_to: int
    """How far the price can be pushed: what the undisturbed input would then buy."""
    amount_out: int
    """What the transaction gets there, for that input. One for an exact output pays more."""


async def tried_floor(
    chain: AnvilChain,
    route: Route,
    alone: Fill,
    stated: int | None,
    fill_on: Callable[[AnvilChain], Awaitable[Fill | None]],
) -> Floor:
    amount_in, amount_out = int(alone.amount_in), int(alone.amount_out)
    step = max(1, amount_out // _STEPS)
    floor, fails_at = Floor(amount_out, amount_out), -1
    # Most have no floor or the one that they state, and need no search.
    guesses = [0, stated, stated - step] if stated else [0]
    while floor.pushed_to - fails_at > step:
        target = guesses.pop(0) if guesses else (floor.pushed_to + fails_at) // 2
        if not fails_at < target < floor.pushed_to:
            continue
        trial = chain.for_trial()
        await push_down_to(Swap(trial, route, amount_in, target), target)
        if fill := await fill_on(trial):
            rate = int(fill.amount_out) * amount_in // int(fill.amount_in)
            floor = Floor(target, min(rate, floor.amount_out) if target else 0)
        else:
            fails_at = target
    return floor
