"""A pool, and an exact-input swap across its ticks."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crashlab_market.stage.uniswap.segment import amount0_up, amount1_up, trade_towards
from crashlab_market.stage.uniswap.ticks import (
    MAX_SQRT_PRICE,
    MAX_TICK,
    MIN_SQRT_PRICE,
    MIN_TICK,
    TICK_SPACING_BY_FEE,
    sqrt_price_at_tick,
    tick_at_sqrt_price,
)

BOTTOMLESS = 2**254
"""An input that no pool can use up, for a swap that should end at its price limit."""
_TICKS_PER_WORD = 256


class Position(NamedTuple):
    lower_tick: int
    upper_tick: int
    liquidity: int


class Price(NamedTuple):
    """All that a swap changes. After crossing a tick downwards, `tick` is the one below it."""

    sqrt_price_x96: int
    tick: int

    @classmethod
    def at(cls, sqrt_price_x96: int) -> "Price":
        return cls(sqrt_price_x96, tick_at_sqrt_price(sqrt_price_x96))


class PoolSwap(NamedTuple):
    amount_in: int
    amount_out: int
    price: Price


@dataclass(frozen=True)
class Pool:
    """A pool as it was staged. `fee` is in millionths."""

    address: str
    token0: str
    token1: str
    fee: int
    sqrt_price_x96: int
    positions: tuple[Position, ...]

    def other(self, token: str) -> str:
        return self.token1 if token == self.token0 else self.token0

    def reserves(self, sqrt_price_x96: int) -> tuple[int, int]:
        """What it takes of token0 and of token1 to mint the positions at a price."""
        reserve0 = reserve1 = 0
        for lower_tick, upper_tick, liquidity in self.positions:
            lower_x96, upper_x96 = sqrt_price_at_tick(lower_tick), sqrt_price_at_tick(upper_tick)
            split_x96 = min(max(sqrt_price_x96, lower_x96), upper_x96)
            reserve0 += amount0_up(split_x96, upper_x96, liquidity)
            reserve1 += amount1_up(lower_x96, split_x96, liquidity)
        return reserve0, reserve1

    def swap(
        self, price: Price, token_in: str, amount_in: int, limit_x96: int | None = None
    ) -> PoolSwap:
        """Sell until the input is spent or the price is at its limit, by default the last price."""
        falling = token_in == self.token0
        limit_x96 = limit_x96 or (MIN_SQRT_PRICE + 1 if falling else MAX_SQRT_PRICE - 1)
        sqrt_price_x96, tick = price
        liquidity = sum(p.liquidity for p in self.positions if p.lower_tick <= tick < p.upper_tick)
        budget, amount_out = amount_in, 0
        while budget and (sqrt_price_x96 > limit_x96 if falling else sqrt_price_x96 < limit_x96):
            stop = self._next_stop(tick, falling)
            stop_x96 = sqrt_price_at_tick(stop)
            target_x96 = max(stop_x96, limit_x96) if falling else min(stop_x96, limit_x96)
            segment = trade_towards(sqrt_price_x96, target_x96, liquidity, budget, self.fee)
            budget -= segment.paid
            amount_out += segment.received
            if segment.sqrt_price_x96 == stop_x96:
                entering = self._net_liquidity[stop]
                liquidity += -entering if falling else entering
                tick = stop - 1 if falling else stop
            elif segment.sqrt_price_x96 != sqrt_price_x96:
                tick = tick_at_sqrt_price(segment.sqrt_price_x96)
            sqrt_price_x96 = segment.sqrt_price_x96
        return PoolSwap(amount_in - budget, amount_out, Price(sqrt_price_x96, tick))

    def _next_stop(self, tick: int, falling: bool) -> int:
        """The next edge of a position, or of a word in the contract's tick bitmap.

        The contract rounds at each stop, so leaving out the words' edges would change amounts.
        """
        spacing = TICK_SPACING_BY_FEE[self.fee]
        word = spacing * _TICKS_PER_WORD
        above = bisect_right(self._edges, tick)
        if falling:
            return max(tick // word * word, MIN_TICK, *self._edges[:above][-1:])
        word_end = (tick + spacing) // word * word + word - spacing
        return min(word_end, MAX_TICK, *self._edges[above : above + 1])

    @cached_property
    def _net_liquidity(self) -> Counter[int]:
        """At each edge, the liquidity gained by crossing it upwards."""
        net = Counter[int]()
        for lower_tick, upper_tick, liquidity in self.positions:
            net[lower_tick] += liquidity
            net[upper_tick] -= liquidity
        return net

    @cached_property
    def _edges(self) -> list[int]:
        return sorted(self._net_liquidity)
