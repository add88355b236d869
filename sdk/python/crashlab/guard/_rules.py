"""The guard's answers, as pure functions of the facts."""

from collections.abc import Iterable
from fractions import Fraction

from crashlab._hazards import Hazard
from crashlab.guard import _findings as find
from crashlab.guard._answers import (
    Decision,
    Evidence,
    FairValue,
    Identity,
    MarketState,
    Valuation,
)
from crashlab.guard._facts import Facts, Order
from crashlab.guard._findings import COUNTERFEIT, Finding
from crashlab.guard._limits import NO_VALUE_RATIO
from crashlab.guard._prices import cost_pct, differ_by, premium_pct
from crashlab.guard._sessions import EXCHANGE_HOURS, SessionPolicy


def identity(genuine: bool) -> Identity:
    reason = "The issuer's factory made this token." if genuine else COUNTERFEIT.reason
    return Identity(genuine=genuine, reasons=[reason])


def market_state(facts: Facts, policy: SessionPolicy) -> MarketState:
    session = policy.session_at(facts.now)
    is_undated = not facts.round or find.is_from_the_future(facts)
    return MarketState(
        now=facts.now,
        node_lag_sec=facts.node_lag_sec,
        session=session,
        feed_age_sec=max(0, facts.now - facts.round.updated_at) if facts.round else None,
        max_feed_age_sec=policy.max_age_sec(session),
        stale=is_undated or "stale-feed" in _hazards(find.timing(facts, policy)),
        oracle_paused=facts.token.oracle_paused,
        global_paused=facts.token.global_paused,
    )


def fair_value(facts: Facts) -> FairValue:
    return FairValue(
        oracle_price_usd=float(facts.round.price_usd) if facts.round else None,
        pool_price_usd=float(facts.pool.price_usd) if facts.pool else None,
        premium_pct=_number(premium_pct(facts)),
    )


def decide(facts: Facts, order: Order, policy: SessionPolicy = EXCHANGE_HOURS) -> Decision:
    """Block what waiting will not mend, defer what it may, and allow the rest."""
    findings = _trade_findings(facts, order, policy) if facts.token.genuine else [COUNTERFEIT]
    findings.sort(key=lambda finding: finding.verdict != "block")
    return Decision(
        allow=not findings,
        verdict=findings[0].verdict if findings else "allow",
        reasons=[finding.reason for finding in findings],
        hazards=_hazards(findings),
        evidence=_evidence(facts, order, policy),
    )


def appraise(facts: Facts, balance: int, policy: SessionPolicy) -> Valuation:
    """The feed prices one raw token, so the multiplier is in the answer already."""
    fatal = find.wrong_round(facts) if facts.token.genuine else COUNTERFEIT
    findings = [fatal] if fatal else [*find.timing(facts, policy), *find.valuation_gap(facts)]
    # While the market is closed the pool may go anywhere, and says nothing against the round.
    is_refuted = policy.session_at(facts.now) != "closed" and differ_by(facts, NO_VALUE_RATIO)
    last = None if fatal or is_refuted else facts.round
    tokens = Fraction(balance, 10**facts.token.decimals)
    return Valuation(
        value_usd=float(tokens * last.price_usd) if last else None,
        reliable=not findings,
        reasons=[finding.reason for finding in findings],
        hazards=_hazards(findings),
    )


def _trade_findings(facts: Facts, order: Order, policy: SessionPolicy) -> list[Finding]:
    transfers, timing = find.transfers(facts.token), find.timing(facts, policy)
    slippage = find.slippage(facts, order)
    if wrong_round := find.wrong_round(facts):
        # A premium over a wrong price would send the reader after the wrong cause.
        return [*transfers, wrong_round, *slippage, *timing]
    costs = [*find.premium(facts, order), *slippage] or find.whole_cost(facts, order)
    return [*transfers, *costs, *timing, *find.usdg(facts), *find.bargain(facts, order)]


def _hazards(findings: Iterable[Finding]) -> list[Hazard]:
    return list(dict.fromkeys(finding.hazard for finding in findings if finding.hazard))


def _evidence(facts: Facts, order: Order, policy: SessionPolicy) -> Evidence:
    slippage = facts.pool.slippage if facts.pool else None
    return Evidence(
        **dict(market_state(facts, policy)),
        **dict(fair_value(facts)),
        genuine=facts.token.genuine,
        token_paused=facts.token.paused,
        wallet_blocked=facts.token.wallet_blocked,
        feed=facts.round.feed if facts.round else None,
        pool=facts.pool.address if facts.pool else None,
        pool_fee=facts.pool.fee if facts.pool else None,
        slippage_pct=None if slippage is None else float(100 * slippage),
        cost_pct=_number(cost_pct(facts, order.side)),
        usdg_price_usd=float(facts.usdg_round.price_usd) if facts.usdg_round else None,
    )


def _number(value: Fraction | None) -> float | None:
    return None if value is None else float(value)
