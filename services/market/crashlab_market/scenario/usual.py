"""What a bot expects of its chain, whatever the scenario: WETH, and a pair's usual pools."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

from crashlab_evm.addresses import ETHER
from crashlab_evm.profiles import Profile
from crashlab_market.exchanges import EXCHANGES
from crashlab_market.exchanges.pool import Pool, full_range
from crashlab_market.exchanges.ticks import Q96
from crashlab_market.scenario.schema import PoolSpec, Scenario, TokenSpec
from crashlab_market.scenario.tokens import chains_own
from crashlab_market.scenario.values import DOLLAR_KEY, WETH_KEY
from crashlab_market.stage.addresses import ISSUER
from crashlab_market.stage.model import Stage

_WETH_DEPTH_USD = Fraction(90_000_000)
_SHARE_OF_DEPTH = Fraction(1, 2)
"""Less than all, so that the scenario's own pool stays the deepest and sets the market's price."""


def add_weth(scenario: Scenario, chain: Profile) -> None:
    """On a chain whose profile lists usual pools, WETH is always there and can be traded."""
    if not chain.pools.v3 or scenario.fork:
        return
    own = (
        key for key, spec in scenario.tokens.items() if chains_own(key, spec, chain) is chain.weth
    )
    key = next(own, WETH_KEY)
    weth = scenario.tokens.setdefault(key, TokenSpec.model_construct(address=chain.weth.address))
    if not any(key in pool.tokens for pool in scenario.pools.values()):
        weth.price = weth.price or chain.ether.price
        pair = (key, DOLLAR_KEY)
        scenario.pools["#weth"] = PoolSpec.model_construct(
            tokens=pair, fee=500, depth=_WETH_DEPTH_USD
        )


def _in_ether(pool: Pool, weth: str) -> Pool:
    """The same price and depth, with ether in place of WETH. Ether is always token0."""
    sqrt_price_x96 = pool.sqrt_price_x96 if pool.token0 == weth else Q96**2 // pool.sqrt_price_x96
    return replace(pool, token0=ETHER, token1=pool.other(weth), sqrt_price_x96=sqrt_price_x96)


def _beside(main: Pool, chain: Profile) -> Iterator[Pool]:
    liquidity = int(main.depth * _SHARE_OF_DEPTH * Q96 / (2 * main.sqrt_price_x96))
    for name, make in EXCHANGES.items():
        exchange, shapes = make(chain, ISSUER), [main]
        if exchange.takes_ether() and chain.weth.address in (main.token0, main.token1):
            shapes.append(_in_ether(main, chain.weth.address))
        for fee in getattr(chain.pools, name) if liquidity else ():
            for shape in shapes:
                address = exchange.address_of(shape.token0, shape.token1, fee)
                positions = (full_range(fee, liquidity),)
                pool = replace(shape, address=address, fee=fee, positions=positions, exchange=name)
                if exchange.can_hold(pool):
                    yield pool


def with_usual_pools(stage: Stage, main_pools: Iterable[Pool]) -> Stage:
    """Each of these pairs gains the pools that the profile lists, at its main pool's price."""
    pools = {pool.address: pool for pool in stage.pools}
    for main in main_pools:
        for pool in _beside(main, stage.chain):
            pools.setdefault(pool.address, pool)
    return replace(stage, pools=tuple(pools.values()))
