"""Trading along a stretch of constant liquidity. Every rounding favours the pool."""

from typing import NamedTuple

from crashlab_kit.amounts import div_up
from crashlab_market.exchanges.ticks import Q96

FEE_SCALE = 1_000_000
_WORD = 2**256


def amount0_down(lower_x96: int, upper_x96: int, liquidity: int) -> int:
    return liquidity * Q96 * (upper_x96 - lower_x96) // (upper_x96 * lower_x96)


def amount0_up(lower_x96: int, upper_x96: int, liquidity: int) -> int:
    return div_up(liquidity * Q96 * (upper_x96 - lower_x96), upper_x96 * lower_x96)


def amount1_down(lower_x96: int, upper_x96: int, liquidity: int) -> int:
    return liquidity * (upper_x96 - lower_x96) // Q96


def amount1_up(lower_x96: int, upper_x96: int, liquidity: int) -> int:
    return div_up(liquidity * (upper_x96 - lower_x96), Q96)


def _sqrt_price_after_token0_up(sqrt_price_x96: int, liquidity: int, amount: int) -> int:
    liquidity_x96 = liquidity * Q96
    denominator = liquidity_x96 + amount * sqrt_price_x96
    if denominator < _WORD:
        return div_up(liquidity_x96 * sqrt_price_x96, denominator)
    # Past 256 bits the contract divides first, and so rounds differently.
    return div_up(liquidity_x96, liquidity_x96 // sqrt_price_x96 + amount)


def _sqrt_price_after_token1_down(sqrt_price_x96: int, liquidity: int, amount: int) -> int:
    return sqrt_price_x96 + amount * Q96 // liquidity


class Segment(NamedTuple):
    sqrt_price_x96: int
    paid: int
    """The input, fee included."""
    received: int


def trade_towards(
    start_x96: int, target_x96: int, liquidity: int, budget: int, fee: int
) -> Segment:
    """Spend from the budget until the price reaches the target or the budget is gone."""
    if target_x96 <= start_x96:
        cost, output, price_after = amount0_up, amount1_down, _sqrt_price_after_token0_up
    else:
        cost, output, price_after = amount1_up, amount0_down, _sqrt_price_after_token1_down

    def span_to(end_x96: int) -> tuple[int, int, int]:
        return min(start_x96, end_x96), max(start_x96, end_x96), liquidity

    after_fee = budget * (FEE_SCALE - fee) // FEE_SCALE
    affordable = after_fee >= cost(*span_to(target_x96))
    end_x96 = target_x96 if affordable else price_after(start_x96, liquidity, after_fee)
    if end_x96 == target_x96:
        paid = div_up(cost(*span_to(end_x96)) * FEE_SCALE, FEE_SCALE - fee)
    else:
        paid = budget  # What is too little to move the price is kept as a fee.
    return Segment(end_x96, paid, output(*span_to(end_x96)))
