"""A pool, and an exact-input swap across its ticks."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from crashlab_evm.addresses import TICK_SPACING_BY_FEE
from crashlab_market.exchanges.segment import amount0_up, amount1_up, trade_towards
from crashlab_market.exchanges.ticks import (
    MAX_SQRT_PRICE,
    MAX_TICK,
    MIN_SQRT_PRICE,
    MIN_TICK,
    Q96,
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


def full_range(fee: int, liquidity: int) -> Position:
    last_tick = MAX_TICK - MAX_TICK % TICK_SPACING_BY_FEE[fee]
    return Position(-last_tick, last_tick, liquidity)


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
    stops: int
    """How many edges, of positions or of the bitmap's words, it crossed."""


class TooFar(Exception):
    """A swap would cross more edges than it was allowed."""


@dataclass(frozen=True)
class Pool:
    """A pool as it was staged. `fee` is in millionths."""

    address: str
    """Its contract's address or, on an exchange that keeps all pools in one contract, its id."""
    token0: str
    token1: str
    fee: int
    sqrt_price_x96: int
    positions: tuple[Position, ...]
    exchange: str = "v3"

    def other(self, token: str) -> str:
        return self.token1 if token == self.token0 else self.token0

    def rate(self, sqrt_price_x96: int, token_in: str) -> Fraction:
        """Base units out for one in, at this price and before fees."""
        return Fraction(sqrt_price_x96, Q96) ** (2 if token_in == self.token0 else -2)

    @cached_property
    def depth(self) -> Fraction:
        """The value that it was staged with, in base units of token1."""
        reserve0, reserve1 = self.reserves(self.sqrt_price_x96)
        return reserve0 * self.rate(self.sqrt_price_x96, self.token0) + reserve1

    @property
    def overflows_a_tick(self) -> bool:
        """Whether it passes the contract's bound on the liquidity that meets at one tick."""
        ticks = 2 * (MAX_TICK // TICK_SPACING_BY_FEE[self.fee]) + 1
        return max(self._gross_liquidity.values(), default=0) > (2**128 - 1) // ticks

    def scaled(self, share: Fraction) -> "Pool":
        """With this share of the liquidity in each position."""
        kept = (p._replace(liquidity=max(1, int(p.liquidity * share))) for p in self.positions)
        return self if share == 1 else replace(self, positions=tuple(kept))

    def changes_to(self, resized: "Pool") -> list[Position]:
        """The liquidity that each position must gain, or lose, to be the other pool's."""
        pairs = zip(self.positions, resized.positions, strict=True)
        changes = (new._replace(liquidity=new.liquidity - old.liquidity) for old, new in pairs)
        return [change for change in changes if change.liquidity]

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
        self,
        price: Price,
        token_in: str,
        amount_in: int,
        limit_x96: int | None = None,
        *,
        max_stops: int | None = None,
    ) -> PoolSwap:
        """Sell until the input is spent or the price is at its limit, by default the last price."""
        falling = token_in == self.token0
        limit_x96 = limit_x96 or (MIN_SQRT_PRICE + 1 if falling else MAX_SQRT_PRICE - 1)
        sqrt_price_x96, tick = price
        liquidity = self._liquidity_past[bisect_right(self._edges, tick)]
        budget, amount_out, stops = amount_in, 0, 0
        while budget and (sqrt_price_x96 > limit_x96 if falling else sqrt_price_x96 < limit_x96):
            stop = self._next_stop(tick, falling, has_liquidity=liquidity > 0)
            stop_x96 = sqrt_price_at_tick(stop)
            target_x96 = max(stop_x96, limit_x96) if falling else min(stop_x96, limit_x96)
            segment = trade_towards(sqrt_price_x96, target_x96, liquidity, budget, self.fee)
            budget -= segment.paid
            amount_out += segment.received
            if segment.sqrt_price_x96 == stop_x96:
                if stops == max_stops:
                    raise TooFar
                stops += 1
                entering = self._net_liquidity[stop]
                liquidity += -entering if falling else entering
                tick = stop - 1 if falling else stop
            elif segment.sqrt_price_x96 != sqrt_price_x96:
                tick = tick_at_sqrt_price(segment.sqrt_price_x96)
            sqrt_price_x96 = segment.sqrt_price_x96
        return PoolSwap(amount_in - budget, amount_out, Price(sqrt_price_x96, tick), stops)

    def words_between(self, tick: int, other: int) -> int:
        """The contract reads each of these words of its bitmap, even where it has no liquidity."""
        return abs(tick - other) // (TICK_SPACING_BY_FEE[self.fee] * _TICKS_PER_WORD)

    def _next_stop(self, tick: int, falling: bool, *, has_liquidity: bool) -> int:
        """The next edge of a position, or of a word in the contract's tick bitmap.

        The contract rounds at each stop, so leaving out the words' edges would change amounts.
        Where there is no liquidity there is nothing to round.
        """
        above = bisect_right(self._edges, tick)
        if falling:
            edge = self._edges[above - 1] if above else MIN_TICK
        else:
            edge = self._edges[above] if above < len(self._edges) else MAX_TICK
        if not has_liquidity:
            return edge
        spacing = TICK_SPACING_BY_FEE[self.fee]
        word = spacing * _TICKS_PER_WORD
        if falling:
            return max(tick // word * word, edge)
        return min((tick + spacing) // word * word + word - spacing, edge)

    @cached_property
    def _gross_liquidity(self) -> Counter[int]:
        gross = Counter[int]()
        for lower_tick, upper_tick, liquidity in self.positions:
            gross[lower_tick] += liquidity
            gross[upper_tick] += liquidity
        return gross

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

    @cached_property
    def _liquidity_past(self) -> list[int]:
        """The liquidity in range, indexed by the number of edges at or below the price."""
        return [*accumulate(map(self._net_liquidity.__getitem__, self._edges), initial=0)]
