"""From a pool as a file describes it to the integers of a Uniswap pool."""

import math
from collections.abc import Mapping
from fractions import Fraction

from crashlab_market.scenario.schema import PoolSpec, Scenario
from crashlab_market.scenario.values import ScenarioError
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Token
from crashlab_market.stage.uniswap.pool import Pool, Position
from crashlab_market.stage.uniswap.ticks import (
    MAX_SQRT_PRICE,
    MAX_TICK,
    MIN_SQRT_PRICE,
    Q96,
    TICK_SPACING_BY_FEE,
)


def _root(square: Fraction) -> int:
    return math.isqrt(math.floor(square))


class _Builder:
    def __init__(self, name: str, scenario: Scenario, tokens: Mapping[str, Token]) -> None:
        self.name, self.scenario = name, scenario
        self.spec: PoolSpec = scenario.pools[name]
        self.first, self.second = (tokens[key] for key in self.spec.tokens)
        self.token0, self.token1 = addresses.in_pool_order(self.first.address, self.second.address)
        spacing = TICK_SPACING_BY_FEE[self.spec.fee]
        self.last_tick = MAX_TICK // spacing * spacing
        # The contract's bound on the liquidity that meets at one tick.
        self.max_liquidity = (2**128 - 1) // (2 * self.last_tick // spacing + 1)

    def error(self, problem: str) -> ScenarioError:
        return ScenarioError(f"pools.{self.name}: {problem}")

    def usd(self, key: str) -> Fraction:
        price = self.scenario.tokens[key].price
        if price is None:
            raise self.error(f'needs the dollar price of {key}. Add price = "…" to tokens.{key}.')
        return price

    def as_token1_per_token0(self, second_per_first: Fraction) -> Fraction:
        return second_per_first if self.first.address == self.token0 else 1 / second_per_first

    def sqrt_price_x96(self) -> int:
        spec = self.spec
        if spec.sqrt_price_x96 is not None:
            square_x192 = spec.sqrt_price_x96**2 * self.as_token1_per_token0(spec.skew)
        else:
            price = spec.price or self.usd(spec.tokens[0]) / self.usd(spec.tokens[1])
            in_base_units = price * Fraction(10) ** (self.second.decimals - self.first.decimals)
            square_x192 = Q96**2 * self.as_token1_per_token0(in_base_units * spec.skew)
        if not MIN_SQRT_PRICE < _root(square_x192) < MAX_SQRT_PRICE - 1:
            raise self.error("its price is outside Uniswap's range. Check prices and decimals.")
        return _root(square_x192)

    def positions(self, sqrt_price_x96: int) -> tuple[Position, ...]:
        if self.spec.depth is None:
            written = self.spec.positions or ()
            return tuple(Position(p.lower_tick, p.upper_tick, p.liquidity) for p in written)
        # Over the full range, each token is half the value and liquidity is √(reserve0 × reserve1).
        second = self.spec.depth / 2 / self.usd(self.spec.tokens[1]) * 10**self.second.decimals
        first = second / self.as_token1_per_token0(Fraction(sqrt_price_x96, Q96) ** 2)
        return (Position(-self.last_tick, self.last_tick, max(1, _root(first * second))),)

    def pool(self) -> Pool:
        sqrt_price_x96 = self.sqrt_price_x96()
        positions = self.positions(sqrt_price_x96)
        if sum(position.liquidity for position in positions) > self.max_liquidity:
            raise self.error("holds more liquidity than Uniswap allows. Make it shallower.")
        address = addresses.pool_address(self.token0, self.token1, self.spec.fee)
        return Pool(address, self.token0, self.token1, self.spec.fee, sqrt_price_x96, positions)


def pools_of(scenario: Scenario, tokens: Mapping[str, Token]) -> tuple[Pool, ...]:
    pools: dict[str, Pool] = {}
    for name in scenario.pools:
        builder = _Builder(name, scenario, tokens)
        pool = builder.pool()
        if pools.setdefault(pool.address, pool) is not pool:
            raise builder.error("has the tokens and fee of an earlier pool. Change that one.")
    return tuple(pools.values())
