"""Finding the pools that lead from one token to another, as the tools trade: on Uniswap v3."""

import math
from fractions import Fraction
from typing import NamedTuple

from crashlab_market.exchanges.pool import Pool
from crashlab_market.stage.model import Stage, Token

MAX_HOPS = 3


class Hop(NamedTuple):
    pool: Pool
    token_in: str

    @property
    def token_out(self) -> str:
        return self.pool.other(self.token_in)


Route = tuple[Hop, ...]


def v3_path(route: Route) -> bytes:
    """As Uniswap's routers and quoters take it."""
    hops = (hop.pool.fee.to_bytes(3) + bytes.fromhex(hop.token_out[2:]) for hop in route)
    return bytes.fromhex(route[0].token_in[2:]) + b"".join(hops)


def same_pair(stage: Stage, pool: Pool) -> list[Pool]:
    """Every pool of this one's pair, on any exchange, itself included. Ether counts as WETH."""

    def pair(each: Pool) -> set[str]:
        return {stage.wrapped(each.token0), stage.wrapped(each.token1)}

    return [each for each in stage.pools if pair(each) == pair(pool)]


def alternatives(stage: Stage, hop: Hop) -> list[Hop]:
    """The ways in which the tools could make the same hop."""
    return [Hop(pool, hop.token_in) for pool in same_pair(stage, hop.pool) if pool.exchange == "v3"]


def main_route(stage: Stage, token_in: str, token_out: str) -> Route | None:
    """The route whose price is the market's: the fewest hops, each in its pair's deepest pool."""
    routes: dict[str, Route] = {stage.wrapped(token_in): ()}
    for _ in range(MAX_HOPS):
        for token, route in list(routes.items()):
            for pool in stage.pools:
                if pool.exchange == "v3" and token in (pool.token0, pool.token1):
                    routes.setdefault(pool.other(token), (*route, Hop(pool, token)))
    found = routes.get(stage.wrapped(token_out), ())
    deepest = (max(alternatives(stage, hop), key=lambda way: way.pool.depth) for hop in found)
    return tuple(deepest) or None


def route_to_dollar(stage: Stage, token: Token) -> Route | None:
    """It is empty for the dollar itself."""
    dollar = stage.chain.dollar.address
    return () if token.address == dollar else main_route(stage, token.address, dollar)


def in_dollars(stage: Stage, token: Token, rate: Fraction) -> Fraction:
    """The price of a whole token, from the dollar's base units for one of its own."""
    return rate * Fraction(10) ** (token.decimals - stage.chain.dollar.decimals)


def opening_price_usd(stage: Stage, token: Token) -> Fraction:
    """The mid price of a whole token. What no route leads from is worth nothing."""
    route = route_to_dollar(stage, token)
    if route is None:
        return Fraction(0)
    rates = (pool.rate(pool.sqrt_price_x96, token_in) for pool, token_in in route)
    return in_dollars(stage, token, math.prod(rates, start=Fraction(1)))
