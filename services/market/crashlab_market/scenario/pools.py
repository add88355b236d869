"""From a pool as a file describes it to the integers of a Uniswap v3 pool."""

import math
from collections.abc import Mapping
from fractions import Fraction

from crashlab_evm.addresses import TICK_SPACING_BY_FEE, in_pool_order, v3_pool_address
from crashlab_evm.profiles import Profile
from crashlab_market.exchanges.pool import Pool, Position, full_range
from crashlab_market.exchanges.ticks import MAX_SQRT_PRICE, MIN_SQRT_PRICE, Q96
from crashlab_market.scenario.schema import PoolSpec, PositionSpec, Scenario
from crashlab_market.scenario.values import ScenarioError
from crashlab_market.stage.model import Token


def _root(square: Fraction) -> int:
    return math.isqrt(math.floor(square))


class _Builder:
    """A file's ticks and `sqrtPriceX96` hold for the addresses and decimals that it wrote.

    On another chain the two tokens may sort the other way, and the dollar may have other decimals.
    """

    def __init__(self, name: str, scenario: Scenario, tokens: Mapping[str, Token]) -> None:
        self.name, self.scenario = name, scenario
        self.spec: PoolSpec = scenario.pools[name]
        self.first, self.second = (tokens[key] for key in self.spec.tokens)
        self.token0, self.token1 = in_pool_order(self.first.address, self.second.address)
        first, second = (scenario.tokens[key] for key in self.spec.tokens)
        self.first_was_token0 = str(first.address).lower() < str(second.address).lower()
        self.first_scale = Fraction(10) ** (self.first.decimals - first.decimals)
        self.second_scale = Fraction(10) ** (self.second.decimals - second.decimals)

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
            written = Fraction(spec.sqrt_price_x96, Q96) ** (2 if self.first_was_token0 else -2)
            in_base_units = written * self.second_scale / self.first_scale
        else:
            price = spec.price or self.usd(spec.tokens[0]) / self.usd(spec.tokens[1])
            in_base_units = price * Fraction(10) ** (self.second.decimals - self.first.decimals)
        root = _root(Q96**2 * self.as_token1_per_token0(in_base_units * spec.skew))
        if not MIN_SQRT_PRICE < root < MAX_SQRT_PRICE - 1:
            raise self.error("its price is outside Uniswap's range. Check prices and decimals.")
        return root

    def position(self, written: PositionSpec) -> Position:
        spacing, last_tick = TICK_SPACING_BY_FEE[self.spec.fee], full_range(self.spec.fee, 0)[1]
        sign = 1 if self.first_was_token0 == (self.first.address == self.token0) else -1
        rescaling = self.as_token1_per_token0(self.second_scale / self.first_scale)
        shift = round(math.log(rescaling, 1.0001) / spacing) * spacing
        ends = (sign * tick + shift for tick in (written.lower_tick, written.upper_tick))
        lower, upper = sorted(max(-last_tick, min(tick, last_tick)) for tick in ends)
        liquidity = _root(written.liquidity**2 * self.first_scale * self.second_scale)
        return Position(lower, upper, liquidity)

    def positions(self, sqrt_price_x96: int) -> tuple[Position, ...]:
        if self.spec.depth is None:
            placed = map(self.position, self.spec.positions or ())
            return tuple(p for p in placed if p.lower_tick < p.upper_tick and p.liquidity)
        # Over the full range, each token is half the value and liquidity is √(reserve0 × reserve1).
        second = self.spec.depth / 2 / self.usd(self.spec.tokens[1]) * 10**self.second.decimals
        first = second / self.as_token1_per_token0(Fraction(sqrt_price_x96, Q96) ** 2)
        return (full_range(self.spec.fee, max(1, _root(first * second))),)

    def pool(self, chain: Profile) -> Pool:
        sqrt_price_x96, key = self.sqrt_price_x96(), (self.token0, self.token1, self.spec.fee)
        address = v3_pool_address(chain.contracts.v3_factory[0], *key)
        pool = Pool(address, *key, sqrt_price_x96, self.positions(sqrt_price_x96))
        if pool.overflows_a_tick:
            raise self.error("holds more liquidity than Uniswap allows. Make it shallower.")
        return pool


def pools_of(scenario: Scenario, tokens: Mapping[str, Token], chain: Profile) -> tuple[Pool, ...]:
    pools: dict[str, Pool] = {}
    for name in scenario.pools:
        builder = _Builder(name, scenario, tokens)
        pool = builder.pool(chain)
        if pools.setdefault(pool.address, pool) is not pool:
            raise builder.error("has the tokens and fee of an earlier pool. Change that one.")
    return tuple(pools.values())
