"""Ticks and prices. Tick i is the price 1.0001^i; pools keep its square root, in Q64.96."""

import math
from functools import lru_cache

from crashlab_kit.amounts import div_up

Q96 = 2**96
MAX_TICK = 887_272
MIN_TICK = -MAX_TICK


def _inverse_root_factors_x128() -> list[int]:
    """For each bit of a tick, sqrt(1.0001)^-(2^bit) in Q128, to the nearest integer."""
    spare_bits = 128
    one = 2 ** (128 + spare_bits)
    factor = math.isqrt(one * one * 10_000 // 10_001)
    factors = []
    for _ in range(MAX_TICK.bit_length()):
        factors.append((factor + 2 ** (spare_bits - 1)) >> spare_bits)
        factor = factor * factor // one
    return factors


_FACTORS_X128 = _inverse_root_factors_x128()


@lru_cache(maxsize=16_384)
def sqrt_price_at_tick(tick: int) -> int:
    root_x128 = 2**128
    for bit, factor in enumerate(_FACTORS_X128):
        if abs(tick) >> bit & 1:
            root_x128 = root_x128 * factor >> 128
    if tick > 0:
        root_x128 = (2**256 - 1) // root_x128
    return div_up(root_x128, 2**32)


MIN_SQRT_PRICE = sqrt_price_at_tick(MIN_TICK)
MAX_SQRT_PRICE = sqrt_price_at_tick(MAX_TICK)


def tick_at_sqrt_price(sqrt_price_x96: int) -> int:
    """The greatest tick whose price is at most this one."""
    # The float only says where to look; integers settle it.
    tick = math.floor(2 * math.log(sqrt_price_x96 / Q96, 1.0001)) + 1
    tick = min(tick, MAX_TICK)
    while sqrt_price_at_tick(tick) > sqrt_price_x96:
        tick -= 1
    return tick
