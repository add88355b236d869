"""Hazards that other traders make, by moving the last pool of a swap's route just ahead of it."""

from typing import NamedTuple

from crashlab_kit.amounts import BPS
from crashlab_market.hazards.hazard import Hazard, Outcome, Proceed, Swap
from crashlab_market.stage.uniswap.pool import Price
from crashlab_market.stage.uniswap.ticks import MAX_SQRT_PRICE, MIN_SQRT_PRICE
from crashlab_protos.v1.market_pb2 import HazardMemory

_FURTHEST_ROOT_MOVE = 10
"""A swap with no floor at all keeps a hundredth of its output."""
_PAST_THE_FLOOR_BPS = 25


class Push(NamedTuple):
    from_x96: int
    to_x96: int


async def push_down_to(swap: Swap, amount_out: int) -> Push:
    """Move the price against a swap, as far as still leaves it this output."""
    *lead, (pool, token_in) = swap.route
    amount_in = await swap.chain.quote(tuple(lead), swap.amount_in) if lead else swap.amount_in
    start_x96 = enough_x96 = await swap.chain.sqrt_price_x96(pool)
    if token_in == pool.token0:
        short_x96 = max(start_x96 // _FURTHEST_ROOT_MOVE, MIN_SQRT_PRICE + 1)
    else:
        short_x96 = min(start_x96 * _FURTHEST_ROOT_MOVE, MAX_SQRT_PRICE - 1)
    while abs(enough_x96 - short_x96) > 1:
        middle_x96 = (enough_x96 + short_x96) // 2
        if pool.swap(Price.at(middle_x96), token_in, amount_in).amount_out >= amount_out:
            enough_x96 = middle_x96
        else:
            short_x96 = middle_x96
    if enough_x96 != start_x96:
        await swap.chain.move_price(pool, enough_x96)
    return Push(start_x96, enough_x96)


class LateRevert(Hazard):
    """The price moves past the first swap's floor after it was quoted, and stays there."""

    async def around_swap(self, swap: Swap, memory: HazardMemory, proceed: Proceed) -> Outcome:
        if not memory.count:
            memory.count = 1
            await push_down_to(swap, swap.min_amount_out * (BPS - _PAST_THE_FLOOR_BPS) // BPS)
        return await proceed()


class Sandwich(Hazard):
    """Every swap fills at exactly its floor, and then the price comes back."""

    async def around_swap(self, swap: Swap, memory: HazardMemory, proceed: Proceed) -> Outcome:
        push = await push_down_to(swap, swap.min_amount_out)
        outcome = await proceed()
        if push.to_x96 != push.from_x96:
            await swap.chain.move_price(swap.route[-1].pool, push.from_x96)
        return outcome
