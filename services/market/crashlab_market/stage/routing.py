"""Finding the pools that lead from one token to another."""

from typing import NamedTuple

from crashlab_market.stage.model import Stage
from crashlab_market.stage.uniswap.pool import Pool

MAX_HOPS = 3


class Hop(NamedTuple):
    pool: Pool
    token_in: str

    @property
    def token_out(self) -> str:
        return self.pool.other(self.token_in)


Route = tuple[Hop, ...]


def find_route(stage: Stage, token_in: str, token_out: str) -> Route | None:
    """The route with the fewest hops; among equals, the one whose pools are staged first."""
    routes: dict[str, Route] = {token_in: ()}
    for _ in range(MAX_HOPS):
        for token, route in list(routes.items()):
            for pool in stage.pools:
                if token in (pool.token0, pool.token1):
                    routes.setdefault(pool.other(token), (*route, Hop(pool, token)))
    return routes.get(token_out) or None
