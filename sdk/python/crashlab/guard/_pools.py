"""Which of a token's pools to judge, and what an order would lose in it.

Liquidity at the current price is no guide: a few dollars in one tick can outweigh a deep pool.
"""

import math
from dataclasses import replace
from fractions import Fraction

from crashlab.guard._addresses import USDG_DECIMALS
from crashlab.guard._facts import Facts, Order, Pool, exact
from crashlab.guard._limits import NO_VALUE_RATIO
from crashlab.guard._prices import usdg_price, value_kept
from crashlab.guard._reader import PoolState, Reader


def best_pool(
    reader: Reader, facts: Facts, token: str, address: str | None, order: Order | None
) -> Pool | None:
    """The pool that gives most for the order, or without an order the one that holds most USDG."""
    pools = reader.pools(token, address)
    pools = [pool for pool in pools if not pool.empty] or pools[:1]
    if not pools:
        return None
    # The quoter makes the swap and undoes it, so it cannot quote a token that is paused.
    if not order or pools[0].empty or facts.token.paused or not facts.token.genuine:
        return _priced(max(pools, key=reader.usdg_held) if pools[1:] else pools[0], facts)
    quoted = [_quoted(reader, facts, token, pool, order) for pool in pools]
    # Any one price of the token ranks the pools alike.
    return max(quoted, key=lambda pool: value_kept(pool, order.side, Fraction(1)))


def _priced(pool: PoolState, facts: Facts) -> Pool:
    return Pool(pool.address, pool.price_usdg * usdg_price(facts), pool.empty, fee=pool.fee)


def _quoted(reader: Reader, facts: Facts, token: str, state: PoolState, order: Order) -> Pool:
    pool = _priced(state, facts)
    usdg_unit_usd = usdg_price(facts) / 10**USDG_DECIMALS
    token_unit_usd = pool.price_usd / 10**facts.token.decimals
    if order.side == "buy":
        unit_in_usd, unit_out_usd = usdg_unit_usd, token_unit_usd
        amount_in = math.ceil(exact(order.usd_in) / usdg_unit_usd)
    else:
        unit_in_usd, unit_out_usd = token_unit_usd, usdg_unit_usd
        tokens = exact(order.usd_in) / _sale_price(facts, pool)
        amount_in = math.ceil(tokens * 10**facts.token.decimals)
    amount_out = reader.quote(token, state, order.side, amount_in)
    return replace(pool, slippage=1 - amount_out * unit_out_usd / (amount_in * unit_in_usd))


def _sale_price(facts: Facts, pool: Pool) -> Fraction:
    """The seller may have counted dollars by either price, and the lower means more tokens."""
    feed_usd = facts.round.price_usd if facts.round else 0
    is_plausible = pool.price_usd < NO_VALUE_RATIO * feed_usd
    return min(pool.price_usd, Fraction(feed_usd)) if is_plausible else pool.price_usd
