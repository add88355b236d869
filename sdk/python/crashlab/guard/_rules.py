"""The guard's judgement, as pure functions of the facts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from crashlab._hazards import Hazard
from crashlab.guard._answers import (
    Decision,
    Evidence,
    FairValue,
    Identity,
    MarketState,
    Valuation,
)
from crashlab.guard._facts import UNIT_MULTIPLIER, Facts, Order, TokenState
from crashlab.guard._sessions import EXCHANGE_HOURS, SessionPolicy

# Dividends move the multiplier by about a tenth of this, and splits by many times more.
_LARGE_CHANGE = Fraction(1, 100)
# How far the pool may be from the round before a change of unknown size is taken to be the cause.
_EXPLAINED_GAP_PCT = 15
# No thin market is this far out, and a slip of even two decimals is further.
_ABSURD_RATIO = Fraction(50)
_ABSURD_PRICE_USD = 10_000_000


@dataclass(frozen=True)
class _Finding:
    verdict: Literal["block", "defer"]
    hazard: Hazard | None
    reason: str


_COUNTERFEIT = _Finding(
    "block", None, "The issuer's factory did not make this token, whatever it calls itself."
)


def identity(genuine: bool) -> Identity:
    reason = "The issuer's factory made this token." if genuine else _COUNTERFEIT.reason
    return Identity(genuine=genuine, reasons=[reason])


def market_state(facts: Facts, policy: SessionPolicy) -> MarketState:
    session = policy.session_at(facts.now)
    age_sec = max(0, facts.now - facts.round.updated_at) if facts.round else None
    return MarketState(
        now=facts.now,
        session=session,
        feed_age_sec=age_sec,
        max_feed_age_sec=policy.max_age_sec(session),
        stale=age_sec is None or age_sec > policy.max_age_sec(session),
        oracle_paused=facts.token.oracle_paused,
        global_paused=facts.token.global_paused,
    )


def fair_value(facts: Facts) -> FairValue:
    premium_pct = _premium_pct(facts)
    return FairValue(
        oracle_price_usd=float(facts.round.price_usd) if facts.round else None,
        pool_price_usd=float(facts.pool.price_usd) if facts.pool else None,
        premium_pct=None if premium_pct is None else float(premium_pct),
    )


def decide(facts: Facts, order: Order, policy: SessionPolicy = EXCHANGE_HOURS) -> Decision:
    """Block what waiting will not mend, defer what it may, and allow the rest."""
    market = market_state(facts, policy)
    findings = [_COUNTERFEIT]
    if facts.token.genuine:
        wrong_round = _wrong_round(facts)
        findings = [
            *_transfer_findings(facts.token),
            # A premium over a wrong price would send the reader after the wrong cause.
            *([wrong_round] if wrong_round else _premium_findings(facts, order)),
            *_pool_findings(facts, order),
            *_timing_findings(market),
        ]
    findings.sort(key=lambda finding: finding.verdict != "block")
    return Decision(
        allow=not findings,
        verdict=findings[0].verdict if findings else "allow",
        reasons=[finding.reason for finding in findings],
        hazards=_hazards(findings),
        evidence=_evidence(facts, market),
    )


def appraise(facts: Facts, balance: int, policy: SessionPolicy) -> Valuation:
    """The feed prices one raw token, so the multiplier is in the answer already."""
    fatal = _wrong_round(facts) if facts.token.genuine else _COUNTERFEIT
    findings = [fatal] if fatal else list(_timing_findings(market_state(facts, policy)))
    tokens = Fraction(balance, 10**facts.token.decimals)
    return Valuation(
        value_usd=float(tokens * facts.round.price_usd) if facts.round and not fatal else None,
        reliable=not findings,
        reasons=[finding.reason for finding in findings],
        hazards=_hazards(findings),
    )


def _transfer_findings(token: TokenState) -> Iterator[_Finding]:
    if token.global_paused:
        yield _Finding("block", "global-pause", "The issuer has paused all stock tokens.")
    elif token.paused:
        yield _Finding("block", "token-paused", "The issuer has paused this token.")
    if token.wallet_blocked:
        yield _Finding("block", "wallet-blocked", "The issuer has blocked this wallet.")
    if token.transfer_tax_bps:
        reason = f"The token keeps {token.transfer_tax_bps / 100:g}% of each transfer."
        yield _Finding("block", "transfer-tax", reason)


def _wrong_round(facts: Facts) -> _Finding | None:
    """Why the feed's answer is no price at all, as opposed to an old one."""
    if not facts.round:
        return _Finding("defer", "bad-feed", "No known price feed answers for this token.")
    price = facts.round.price_usd
    answers = f"The feed answers ${float(price):,.2f}"
    if not 0 < price < _ABSURD_PRICE_USD:
        return _Finding("block", "bad-feed", f"{answers}, which is no stock's price.")
    if _outdated_by_multiplier(facts):
        reason = "The multiplier has changed sharply since the feed's last round."
        return _Finding("defer", "multiplier-change", reason)
    pool = facts.pool
    if pool and not pool.empty and not 1 / _ABSURD_RATIO < pool.price_usd / price < _ABSURD_RATIO:
        reason = f"{answers} and the pool ${float(pool.price_usd):,.2f}: one of them is broken."
        return _Finding("block", "bad-feed", reason)
    return None


def _outdated_by_multiplier(facts: Facts) -> bool:
    change, last = facts.multiplier_change, facts.round
    if not (change and last and last.updated_at < change.effective_at <= facts.now):
        return False
    if change.before:
        return abs(Fraction(change.after, change.before) - 1) > _LARGE_CHANGE
    # Measure from 1, where every token starts. That is blind to a reverse split back to about 1,
    # so a change to exactly 1 counts as large, as does any that the pool's price bears out.
    drift = abs(Fraction(change.after, UNIT_MULTIPLIER) - 1)
    gap_pct = abs(_premium_pct(facts) or Fraction(0))
    return not 0 < drift <= _LARGE_CHANGE or gap_pct > _EXPLAINED_GAP_PCT


def _premium_findings(facts: Facts, order: Order) -> Iterator[_Finding]:
    if (premium_pct := _premium_pct(facts)) is None:
        return
    against_pct, way = (premium_pct, "above") if order.side == "buy" else (-premium_pct, "below")
    if against_pct > order.max_premium_pct:
        reason = f"The pool's price is {float(against_pct):,.2f}% {way} the feed's"
        yield _Finding("block", "premium", f"{reason}; the limit is {order.max_premium_pct}%.")


def _pool_findings(facts: Facts, order: Order) -> Iterator[_Finding]:
    if not facts.pool:
        yield _Finding("block", None, "There is no such pool of this token and USDG.")
    elif facts.pool.empty:
        yield _Finding("block", "slippage", "The pool is empty.")
    elif (lost_pct := 100 * (facts.pool.slippage or 0)) > order.max_slippage_pct:
        reason = f"Fee and price impact would take {float(lost_pct):.2f}% of this order"
        limit = f"the limit is {order.max_slippage_pct}%"
        yield _Finding("block", "slippage", f"{reason}; {limit}.")


def _timing_findings(market: MarketState) -> Iterator[_Finding]:
    if market.session == "closed":
        yield _Finding("defer", "market-closed", "The market is closed.")
    if market.oracle_paused:
        yield _Finding("defer", "oracle-paused", "The issuer has paused the token's oracle.")
    if market.stale and market.feed_age_sec is not None:
        reason = f"The feed is stale: its last round is {market.feed_age_sec:,} s old"
        limit = f"the limit is {market.max_feed_age_sec:,} s"
        yield _Finding("defer", "stale-feed", f"{reason}; {limit}.")


def _premium_pct(facts: Facts) -> Fraction | None:
    """An empty pool's price is whatever the last trade left, so it has no premium."""
    if not (facts.round and facts.round.price_usd > 0 and facts.pool) or facts.pool.empty:
        return None
    return 100 * (facts.pool.price_usd / facts.round.price_usd - 1)


def _hazards(findings: Iterable[_Finding]) -> list[Hazard]:
    return [finding.hazard for finding in findings if finding.hazard]


def _evidence(facts: Facts, market: MarketState) -> Evidence:
    slippage = facts.pool.slippage if facts.pool else None
    return Evidence(
        **dict(market),
        **dict(fair_value(facts)),
        genuine=facts.token.genuine,
        token_paused=facts.token.paused,
        wallet_blocked=facts.token.wallet_blocked,
        feed=facts.round.feed if facts.round else None,
        pool=facts.pool.address if facts.pool else None,
        slippage_pct=None if slippage is None else float(100 * slippage),
    )
