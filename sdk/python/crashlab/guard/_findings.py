"""Each thing that can be wrong with a trade or a valuation, as a pure function of the facts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from crashlab._hazards import Hazard
from crashlab.guard import _limits as limits
from crashlab.guard._facts import UNIT_MULTIPLIER, Facts, Order, TokenState, exact
from crashlab.guard._prices import cost_pct, differ_by, pool_confirms_round, premium_pct
from crashlab.guard._sessions import EXCHANGE_HOURS, SessionPolicy


@dataclass(frozen=True)
class Finding:
    verdict: Literal["block", "defer"]
    hazard: Hazard | None
    reason: str


COUNTERFEIT = Finding(
    "block", None, "The issuer's factory did not make this token, whatever it calls itself."
)


def transfers(token: TokenState) -> Iterator[Finding]:
    if token.global_paused:
        yield Finding("block", "global-pause", "The issuer has paused all stock tokens.")
    elif token.paused:
        yield Finding("block", "token-paused", "The issuer has paused this token.")
    if token.wallet_blocked:
        yield Finding("block", "wallet-blocked", "The issuer has blocked this wallet.")
    if token.transfer_tax_bps:
        reason = f"The token keeps {token.transfer_tax_bps / 100:g}% of each transfer."
        yield Finding("block", "transfer-tax", reason)


def wrong_round(facts: Facts) -> Finding | None:
    """Why the feed's answer is no price at all, as opposed to an old one."""
    if not facts.round:
        return Finding("defer", "bad-feed", "No known price feed answers for this token.")
    if not 0 < facts.round.price_usd < limits.ABSURD_PRICE_USD:
        reason = f"The feed answers ${_figure(facts.round.price_usd)}, which is no stock's price."
        return Finding("block", "bad-feed", reason)
    if is_from_the_future(facts):
        return Finding("defer", "bad-feed", "The feed's last round is dated in the future.")
    if _outdated_by_multiplier(facts):
        reason = "The multiplier may have changed sharply since the feed's last round."
        return Finding("defer", "multiplier-change", reason)
    if differ_by(facts, limits.ABSURD_RATIO):
        return Finding("block", "bad-feed", f"{_both_prices(facts)}: one of them is broken.")
    return None


def is_from_the_future(facts: Facts) -> bool:
    return bool(facts.round and facts.round.updated_at > facts.now + limits.MAX_CLOCK_GAP_SEC)


def _outdated_by_multiplier(facts: Facts) -> bool:
    change, last = facts.multiplier_change, facts.round
    if not (change and last and last.updated_at < change.effective_at <= facts.now):
        return False
    # Where the size is unknown, measure from 1, at which every token starts.
    before = change.before or UNIT_MULTIPLIER
    if 100 * abs(Fraction(change.after, before) - 1) > limits.MAX_MULTIPLIER_CHANGE_PCT:
        return True
    if not change.before:
        # That is blind to a reverse split back to 1, or to about 1, which the pool would show.
        return change.after == UNIT_MULTIPLIER or not pool_confirms_round(facts)
    may_hide_more = not change.complete and before != UNIT_MULTIPLIER
    return may_hide_more and not pool_confirms_round(facts)


def premium(facts: Facts, order: Order) -> Iterator[Finding]:
    against_pct = _against_pct(facts, order)
    if against_pct > exact(order.max_premium_pct):
        way = "above" if order.side == "buy" else "below"
        reason = f"The pool's price is {_figure(against_pct)}% {way} the feed's"
        yield Finding("block", "premium", f"{reason}; the limit is {order.max_premium_pct:g}%.")


def slippage(facts: Facts, order: Order) -> Iterator[Finding]:
    if not facts.pool:
        yield Finding("block", None, "There is no such pool of this token and USDG.")
    elif facts.pool.empty:
        yield Finding("block", "slippage", "The pool is empty.")
    elif facts.pool.slippage is None:
        if not facts.token.paused:
            yield Finding("defer", "slippage", "The order has not been quoted.")
    elif (lost_pct := 100 * facts.pool.slippage) > exact(order.max_slippage_pct):
        reason = f"Fee and price impact would take {_figure(lost_pct)}% of this order"
        yield Finding("block", "slippage", f"{reason}; the limit is {order.max_slippage_pct:g}%.")


def whole_cost(facts: Facts, order: Order) -> Iterator[Finding]:
    limit_pct = order.max_cost_pct
    if limit_pct is None:
        limit_pct = max(order.max_premium_pct, order.max_slippage_pct)
    lost_pct = cost_pct(facts, order.side)
    if facts.pool and lost_pct is not None and lost_pct > exact(limit_pct):
        is_mostly_premium = _against_pct(facts, order) >= 100 * (facts.pool.slippage or 0)
        yield Finding(
            "block",
            "premium" if is_mostly_premium else "slippage",
            f"Premium, fee and price impact would take {_figure(lost_pct)}% of this order at the "
            f"feed's price; the limit is {limit_pct:g}%.",
        )


def bargain(facts: Facts, order: Order) -> Iterator[Finding]:
    if -_against_pct(facts, order) > exact(max(limits.MAX_BARGAIN_PCT, order.max_premium_pct)):
        yield _disagreement(facts)


def valuation_gap(facts: Facts) -> Iterator[Finding]:
    if abs(premium_pct(facts) or Fraction(0)) > limits.MAX_VALUATION_GAP_PCT:
        yield _disagreement(facts)


def usdg(facts: Facts) -> Iterator[Finding]:
    last = facts.usdg_round
    if last and (last.price_usd <= 0 or facts.now - last.updated_at > limits.HEARTBEAT_MAX_AGE_SEC):
        yield Finding("defer", "bad-feed", "The feed of USDG gives no current price.")


def timing(facts: Facts, policy: SessionPolicy) -> Iterator[Finding]:
    if facts.node_lag_sec > limits.MAX_CLOCK_GAP_SEC:
        reason = f"The node is behind: its latest block is {facts.node_lag_sec:,} s old"
        yield Finding(
            "defer", "stale-feed", f"{reason}; the limit is {limits.MAX_CLOCK_GAP_SEC} s."
        )
    if policy.session_at(facts.now) == "closed":
        yield Finding("defer", "market-closed", "The market is closed.")
    if facts.token.oracle_paused:
        yield Finding("defer", "oracle-paused", "The issuer has paused the token's oracle.")
    if facts.round:
        yield from _old_round(facts, facts.now - facts.round.updated_at, policy)


def _old_round(facts: Facts, age_sec: int, policy: SessionPolicy) -> Iterator[Finding]:
    session = policy.session_at(facts.now)
    age = f"its last round is {age_sec:,} s old"
    if age_sec > (limit_sec := policy.max_age_sec(session)):
        reason = f"The feed is stale: {age}; the limit is {limit_sec:,} s."
        yield Finding("defer", "stale-feed", reason)
    elif age_sec > EXCHANGE_HOURS.max_age_sec(session) and not pool_confirms_round(facts):
        # A working feed is quiet only while the price is. A halted stock's is quiet regardless.
        reason = f"The feed may be halted: {age}, and the pool's price does not confirm it."
        yield Finding("defer", "stale-feed", reason)


def _against_pct(facts: Facts, order: Order) -> Fraction:
    """How much worse the pool's price is for the trader than the feed's."""
    return (premium_pct(facts) or Fraction(0)) * (1 if order.side == "buy" else -1)


def _disagreement(facts: Facts) -> Finding:
    return Finding("defer", "bad-feed", f"{_both_prices(facts)}: one of them is wrong.")


def _both_prices(facts: Facts) -> str:
    feed, pool = (_figure(each.price_usd) for each in (facts.round, facts.pool) if each)
    return f"The feed answers ${feed} and the pool ${pool}"


def _figure(value: Fraction) -> str:
    whole, hundredths = divmod(math.floor(abs(value) * 100 + Fraction(1, 2)), 100)
    return f"{'-' if value < 0 else ''}{whole:,}.{hundredths:02}"
