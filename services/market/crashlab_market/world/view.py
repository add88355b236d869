"""The venue: one run's market for one step, with the readings that several tools share."""

import math
from dataclasses import dataclass
from fractions import Fraction

from crashlab_market.hazards.hazard import Holdings
from crashlab_market.stage import addresses
from crashlab_market.stage.chain import Chain
from crashlab_market.stage.model import Stage, Token
from crashlab_market.stage.routing import Route, find_route
from crashlab_market.stage.uniswap.ticks import Q96
from crashlab_market.world.staging import Staging
from crashlab_protos.v1.market_pb2 import MarketState
from crashlab_protos.v1.tools_pb2 import Balances

USDG_DECIMALS = 6


def as_balances(holdings: Holdings) -> Balances:
    return Balances(
        balances={
            token.address if token.imitates else token.symbol: str(balance)
            for token, balance in holdings
        }
    )


@dataclass(frozen=True)
class Venue:
    staging: Staging
    state: MarketState
    chain: Chain

    @property
    def stage(self) -> Stage:
        return self.staging.stage

    async def mid_price(self, route: Route) -> Fraction:
        """Base units out for one in, at the pools' present prices and before fees."""
        price = Fraction(1)
        for pool, token_in in route:
            token1_per_token0 = Fraction(await self.chain.sqrt_price_x96(pool), Q96) ** 2
            price *= token1_per_token0 if token_in == pool.token0 else 1 / token1_per_token0
        return price

    async def mid_amount_out(self, route: Route, amount_in: int) -> int:
        return math.floor(amount_in * await self.mid_price(route))

    async def usdg_per_unit(self, token: Token) -> Fraction | None:
        """The mid value of one base unit in base units of USDG; None if no route leads there."""
        if token.address == addresses.USDG:
            return Fraction(1)
        route = find_route(self.stage, token.address, addresses.USDG)
        return await self.mid_price(route) if route else None

    async def price_usd(self, token: Token) -> Fraction:
        """The mid price of one whole token. What no route leads from is worth nothing."""
        usdg_per_unit = await self.usdg_per_unit(token) or 0
        return usdg_per_unit * Fraction(10) ** (token.decimals - USDG_DECIMALS)

    async def spend(self, token: Token, amount: int) -> int | None:
        """What an input counts for against the cap. Rounded up, so dust is never free."""
        price = await self.usdg_per_unit(token)
        return None if price is None else math.ceil(amount * price)

    async def balance(self, token: Token) -> int:
        [balance] = await self.chain.balances([token.address])
        return balance

    async def holdings(self) -> Holdings:
        """The balance of each token that the wallet has held."""
        held = list(self.state.held_tokens)
        return list(zip(map(self.stage.token, held), await self.chain.balances(held), strict=True))

    async def wallet(self) -> Balances:
        return as_balances(await self.holdings())
