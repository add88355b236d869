"""One run's market for one step, with the readings that the tools and the node share."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from crashlab_market.hazards.hazard import Action, Holdings, Outcome, Proceed
from crashlab_market.stage.chain import Chain
from crashlab_market.stage.model import Stage, Token, TokenKind
from crashlab_market.stage.routing import (
    Hop,
    Route,
    alternatives,
    in_dollars,
    main_route,
    route_to_dollar,
)
from crashlab_market.world.staging import Staging
from crashlab_protos.v1.market_pb2 import MarketState
from crashlab_protos.v1.tools_pb2 import Balances

SPEND_DECIMALS = 6
"""The spend cap counts millionths of a dollar."""


def as_balances(holdings: Holdings) -> Balances:
    return Balances(
        balances={
            token.address if token.imitates else token.symbol: str(balance)
            for token, balance in holdings
        }
    )


@dataclass(frozen=True)
class MarketView:
    staging: Staging
    state: MarketState
    chain: Chain

    @property
    def stage(self) -> Stage:
        return self.staging.stage

    @property
    def time_s(self) -> int:
        return self.stage.time_s + self.state.elapsed_s

    def worth_usd(self, token: Token) -> Fraction:
        """The true worth of one whole token now."""
        timeline = self.stage.timeline
        if timeline is None or self.stage.wrapped(token.address) != timeline.token:
            return token.worth_usd
        return token.worth_usd * timeline.price_factor(self.state.timeline.priced_at_s)

    async def mid_price(self, route: Route) -> Fraction:
        """Base units out for one in, at the pools' present prices and before fees."""
        rates = [pool.rate(await self.chain.sqrt_price_x96(pool), sold) for pool, sold in route]
        return math.prod(rates, start=Fraction(1))

    async def mid_amount_out(self, token_in: str, token_out: str, amount_in: int) -> int | None:
        """At the market's price, whichever pool an order uses. None if no route leads there."""
        if self.stage.wrapped(token_in) == self.stage.wrapped(token_out):
            return amount_in
        route = main_route(self.stage, token_in, token_out)
        return math.floor(amount_in * await self.mid_price(route)) if route else None

    async def best_route(self, token_in: str, token_out: str, amount_in: int) -> Route | None:
        """At each hop, the pool that gives this order the most."""
        main = main_route(self.stage, token_in, token_out)
        if main is None or all(len(alternatives(self.stage, hop)) == 1 for hop in main):
            return main
        best: list[Hop] = []
        for hop in main:
            offers = {
                way: await self._output(way, amount_in) for way in alternatives(self.stage, hop)
            }
            best.append(max(offers, key=offers.__getitem__))
            amount_in = offers[best[-1]]
        return tuple(best)

    async def _output(self, hop: Hop, amount_in: int) -> int:
        price_x96 = await self.chain.sqrt_price_x96(hop.pool)
        return self.stage.exchange(hop.pool).output_at(hop.pool, price_x96, hop.token_in, amount_in)

    async def price_usd(self, token: Token) -> Fraction | None:
        """The mid price of one whole token. None if no route leads from it to the dollar."""
        route = route_to_dollar(self.stage, token)
        if route is None:
            return token.worth_usd if token.kind is TokenKind.ETHER else None
        return in_dollars(self.stage, token, await self.mid_price(route))

    async def spend(self, token: Token, amount: int) -> int | None:
        """What an input counts for against the cap. Rounded up, so dust is never free."""
        if (price := await self.price_usd(token)) is None:
            return None
        return math.ceil(amount * price * Fraction(10) ** (SPEND_DECIMALS - token.decimals))

    async def balance(self, token: Token) -> int:
        [balance] = await self.chain.balances([token.address])
        return balance

    def holds(self, *tokens: str) -> None:
        """From now on, reads of the wallet list these too."""
        held = self.state.held_tokens
        held.extend(token for token in dict.fromkeys(tokens) if token not in held)

    async def holdings(self) -> Holdings:
        """The balance of each token that the wallet has held."""
        held = list(self.state.held_tokens)
        return list(zip(map(self.stage.token, held), await self.chain.balances(held), strict=True))

    async def wallet(self) -> Balances:
        return as_balances(await self.holdings())

    def as_shown(self, holdings: Holdings) -> Holdings:
        """Balances as the hazards let a read report them."""
        for name, hazard in self.staging.hazards.items():
            holdings = hazard.shown(holdings, self.state.hazards[name])
        return holdings

    async def past_hazards(self, action: Action, proceed: Proceed) -> Outcome:
        for name, hazard in self.staging.hazards.items():
            proceed = partial(hazard.around, action, self.state.hazards[name], proceed)
        return await proceed()

    async def approval_past_hazards(self, proceed: Proceed) -> Outcome:
        for name, hazard in self.staging.hazards.items():
            proceed = partial(hazard.around_approval, self.state.hazards[name], proceed)
        return await proceed()
