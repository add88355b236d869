"""One run's market for one step, with the readings that the tools and the node share."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

from crashlab_kit.errors import invalid
from crashlab_market.exchanges.exchange import Offer
from crashlab_market.exchanges.pool import TooFar
from crashlab_market.exchanges.walking import FEW_STOPS, MAX_STOPS, walked
from crashlab_market.hazards.hazard import Action, ActionOutcome, Holdings, Proceed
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
_TOO_FAR = (
    f"The amount is too large for these pools: a swap may cross {MAX_STOPS:,} ticks. "
    "Check its decimals."
)


class Walk(NamedTuple):
    amount_out: int
    steps: int
    """Those that the contracts would take. One that empties a pool walks on to the last price."""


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
        best, stops_left = list[Hop](), MAX_STOPS
        for hop in main:
            ways, offers = alternatives(self.stage, hop), {}
            # Deepest first, so that a pool of dust cannot use up the stops that the others need.
            for way in sorted(ways, key=lambda each: -each.pool.depth):
                try:
                    offers[way], stops, _ = await self._offer(way, amount_in, stops_left)
                except TooFar:
                    stops = stops_left
                stops_left -= stops
            if not offers:
                return main
            best.append(max(filter(offers.__contains__, ways), key=offers.__getitem__))
            amount_in = offers[best[-1]]
        return tuple(best)

    async def quote(self, route: Route, amount_in: int) -> int:
        try:
            walk = await self.walk(route, amount_in)
        except TooFar:
            raise invalid(_TOO_FAR) from None
        # Only a timeline or a bot's own transactions can change a pool's positions.
        is_as_staged = not (self.stage.timeline or self.state.node.transactions)
        if walk.steps > (FEW_STOPS if is_as_staged else MAX_STOPS):
            return walk.amount_out
        return await self.chain.quote(route, amount_in)

    async def walk(self, route: Route, amount_in: int) -> Walk:
        """A swap by the pools' arithmetic, which is far cheaper than anvil's. Raises `TooFar`."""
        steps, stops_left = 0, MAX_STOPS
        for hop in () if self.staging.fork else route:  # A real pool's positions are not known.
            amount_in, stops, words = await self._offer(hop, amount_in, stops_left)
            steps, stops_left = steps + max(stops, words), stops_left - stops
        return Walk(amount_in, steps)

    async def _offer(self, hop: Hop, amount_in: int, max_stops: int) -> Offer:
        (pool, token_in), exchange = hop, self.stage.exchange(hop.pool)
        asked = await self.chain.sqrt_price_x96(pool), token_in, amount_in
        if (key := (pool.address, *asked)) not in self._offers:
            self._offers[key] = None
            self._offers[key] = await walked(partial(exchange.offer_at, pool, *asked), max_stops)
        if (offer := self._offers[key]) is None:
            raise TooFar
        return offer

    @cached_property
    def _offers(self) -> dict[tuple[str, int, str, int], Offer | None]:
        """So that a step walks each swap once. None for one that went too far."""
        return {}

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

    async def past_hazards(self, action: Action, proceed: Proceed) -> ActionOutcome:
        for name, hazard in self.staging.hazards.items():
            proceed = partial(hazard.around, action, self.state.hazards[name], proceed)
        return await proceed()

    async def approval_past_hazards(self, proceed: Proceed) -> ActionOutcome:
        for name, hazard in self.staging.hazards.items():
            proceed = partial(hazard.around_approval, self.state.hazards[name], proceed)
        return await proceed()
