"""Hazards that other traders make, by moving the pools that a swap buys from just ahead of it."""

from contextlib import suppress
from fractions import Fraction
from typing import Annotated

from pydantic import Field

from crashlab_kit.amounts import BPS
from crashlab_kit.documents import Whole
from crashlab_market.exchanges.pool import Pool, TooFar
from crashlab_market.exchanges.ticks import MAX_SQRT_PRICE, MIN_SQRT_PRICE
from crashlab_market.exchanges.walking import walked
from crashlab_market.hazards.hazard import Action, ActionOutcome, Exit, Hazard, Proceed
from crashlab_market.hazards.ranges import Range
from crashlab_market.stage.chain import Chain, Revert
from crashlab_market.stage.model import Stage
from crashlab_market.stage.routing import same_pair
from crashlab_protos.v1.market_pb2 import HazardMemory

_FURTHEST_ROOT_MOVE = 10
"""A swap with no floor at all keeps a hundredth of its output."""


def _in_range(sqrt_price_x96: Fraction | int) -> int:
    return max(MIN_SQRT_PRICE + 1, min(int(sqrt_price_x96), MAX_SQRT_PRICE - 1))


async def price_that_leaves(stage: Stage, chain: Chain, way_out: Exit, amount_out: int) -> int:
    """The worst price at which a pool still gives a swap this output.

    All of its trials together cross `MAX_STOPS` edges. It settles for the worst found by then.
    """
    pool, token_in, amount_in, _ = way_out
    exchange = stage.exchange(pool)
    enough_x96 = await chain.sqrt_price_x96(pool)
    furthest = Fraction(_FURTHEST_ROOT_MOVE) ** (-1 if token_in == pool.token0 else 1)
    short_x96 = _in_range(enough_x96 * furthest)
    if not amount_out:
        return short_x96 + (enough_x96 > short_x96) - (enough_x96 < short_x96)

    def narrow(max_stops: int) -> None:
        nonlocal enough_x96, short_x96
        while abs(enough_x96 - short_x96) > 1:
            middle_x96 = (enough_x96 + short_x96) // 2
            # No swap gets more than the price at which it starts, which is quick to work out.
            if is_enough := amount_in * pool.rate(middle_x96, token_in) >= amount_out:
                offer = exchange.offer_at(pool, middle_x96, token_in, amount_in, max_stops)
                is_enough, max_stops = offer.amount_out >= amount_out, max_stops - offer.stops
            enough_x96, short_x96 = (
                (middle_x96, short_x96) if is_enough else (enough_x96, middle_x96)
            )

    with suppress(TooFar):
        await walked(narrow)
    return enough_x96


async def _whole_pair_moved(action: Action, moved: Pool, to_x96: int) -> dict[Pool, int]:
    """Where each pool of a pair ends up once arbitrage has spread a move in one of them."""
    stage, prices = action.stage, {}
    factor = Fraction(to_x96, await action.chain.sqrt_price_x96(moved))
    for pool in same_pair(stage, moved):
        same_order = stage.wrapped(pool.token0) == stage.wrapped(moved.token0)
        now_x96 = await action.chain.sqrt_price_x96(pool)
        prices[pool] = _in_range(now_x96 * factor if same_order else now_x96 / factor)
    return prices


class LateRevert(Hazard):
    """The price moves past the first swap's floor after it was quoted, and stays there."""

    past_bps: Annotated[Whole, Field(gt=0, lt=BPS), Range(mild=5, severe=100)] = 25

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        if action.exits and not memory.count:
            memory.count, first = 1, action.exits[0]
            short = first.min_amount_out * (BPS - self.past_bps) // BPS
            to_x96 = await price_that_leaves(action.stage, action.chain, first, short)
            await action.chain.move_prices(await _whole_pair_moved(action, first.pool, to_x96))
            outcome = await proceed()
            return outcome._replace(outrun=isinstance(outcome.result, Revert))
        return await proceed()


class Sandwich(Hazard):
    """Every swap fills at exactly its floor, and then the price comes back."""

    async def around(self, action: Action, memory: HazardMemory, proceed: Proceed) -> ActionOutcome:
        chain, before, pushed = action.chain, {}, {}
        for each in action.exits:
            now_x96 = await chain.sqrt_price_x96(each.pool)
            worst_x96 = await price_that_leaves(action.stage, chain, each, each.min_amount_out)
            if worst_x96 != now_x96:
                before[each.pool], pushed[each.pool] = now_x96, worst_x96
        memory.count += bool(action.exits)
        await chain.move_prices(pushed)
        outcome = await proceed()
        await chain.move_prices(before)
        return outcome
