"""How the pool's price and the feed's compare."""

from fractions import Fraction

from crashlab.guard._facts import Facts, Pool, Side
from crashlab.guard._limits import CONFIRMING_GAP_PCT


def usdg_price(facts: Facts) -> Fraction:
    last = facts.usdg_round
    return last.price_usd if last and last.price_usd > 0 else Fraction(1)


def premium_pct(facts: Facts) -> Fraction | None:
    """An empty pool's price is whatever the last trade left, so it has no premium."""
    if not (facts.round and facts.round.price_usd > 0 and facts.pool) or facts.pool.empty:
        return None
    return 100 * (facts.pool.price_usd / facts.round.price_usd - 1)


def differ_by(facts: Facts, ratio: Fraction | int) -> bool:
    """Whether either price is that many times the other."""
    premium = premium_pct(facts)
    return premium is not None and not 1 / Fraction(ratio) < 1 + premium / 100 < ratio


def pool_confirms_round(facts: Facts) -> bool:
    premium = premium_pct(facts)
    return premium is not None and abs(premium) <= CONFIRMING_GAP_PCT


def value_kept(pool: Pool, side: Side, token_usd: Fraction) -> Fraction:
    """What the order brings over what it gives up, if the token is worth that price."""
    at_mid = token_usd / pool.price_usd if side == "buy" else pool.price_usd / token_usd
    return at_mid * (1 - (pool.slippage or 0))


def cost_pct(facts: Facts, side: Side) -> Fraction | None:
    """What premium, fee and price impact together take of the order, at the feed's price."""
    pool, last = facts.pool, facts.round
    if not (pool and last and pool.price_usd) or None in (pool.slippage, premium_pct(facts)):
        return None
    return 100 * (1 - value_kept(pool, side, last.price_usd))
