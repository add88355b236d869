"""The decision, on facts made by hand."""

import math
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashlab.guard import (
    EXCHANGE_HOURS,
    FEED_HOURS,
    Facts,
    MultiplierChange,
    Order,
    Pool,
    Round,
    TokenState,
    decide,
)
from crashlab.guard._rules import appraise

ONE = 10**18
HOUR = 3_600
TUESDAY = int(datetime.fromisoformat("2026-09-15T15:00-04:00").timestamp())
EVENING = TUESDAY + 3 * HOUR
SUNDAY = TUESDAY - 49 * HOUR


def facts(now=TUESDAY, feed=25, age=60, pool=25, slippage="0.004", change=None, **flags):
    return Facts(
        now,
        TokenState(**{"genuine": True} | flags),
        None if feed is None else Round("0xfeed", Fraction(feed), now - age),
        change,
        None if pool is None else Pool("0xpool", Fraction(pool), slippage=Fraction(slippage)),
    )


def change(before, after, ago=30):
    return MultiplierChange(before and int(before * ONE), int(after * ONE), TUESDAY - ago)


EMPTY = replace(facts(), pool=Pool("0xpool", Fraction(10**30), empty=True))

BUYING = {
    "all well": (facts(), "allow", []),
    "counterfeit": (facts(genuine=False), "block", []),
    "global pause": (facts(paused=True, global_paused=True), "block", ["global-pause"]),
    "own pause": (facts(paused=True), "block", ["token-paused"]),
    "blocked wallet": (facts(wallet_blocked=True), "block", ["wallet-blocked"]),
    "taxed": (facts(transfer_tax_bps=500), "block", ["transfer-tax"]),
    "another's pool": (facts(pool=None), "block", []),
    "empty pool": (EMPTY, "block", ["slippage"]),
    "slippage at the limit": (facts(slippage="0.05"), "allow", []),
    "slippage past it": (facts(slippage="0.0501"), "block", ["slippage"]),
    "premium at the limit": (facts(pool="26.25"), "allow", []),
    "premium past it": (facts(pool="26.26"), "block", ["premium"]),
    "discount": (facts(pool=20), "allow", []),
    "feed of zero": (facts(feed=0), "block", ["bad-feed"]),
    "negative feed": (facts(feed=-25), "block", ["bad-feed"]),
    "feed 1e8 too large": (facts(feed=25 * 10**8), "block", ["bad-feed"]),
    "feed 100 too large": (facts(feed=2_500), "block", ["bad-feed"]),
    "feed 100 too small": (facts(feed="0.25"), "block", ["bad-feed"]),
    "no feed": (facts(feed=None), "defer", ["bad-feed"]),
    "paused oracle": (facts(oracle_paused=True), "defer", ["oracle-paused"]),
    "an hour old": (facts(age=HOUR), "allow", []),
    "older": (facts(age=HOUR + 1), "defer", ["stale-feed"]),
    "four hours old in the evening": (facts(EVENING, age=4 * HOUR), "allow", []),
    "older in the evening": (facts(EVENING, age=4 * HOUR + 1), "defer", ["stale-feed"]),
    "closed, though fresh": (facts(SUNDAY), "defer", ["market-closed"]),
    "weekend premium": (
        facts(SUNDAY, age=46 * HOUR, pool=75),
        "block",
        ["premium", "market-closed", "stale-feed"],
    ),
    "split, feed high": (facts(feed=100, change=change(1, 4)), "defer", ["multiplier-change"]),
    "split, feed low": (facts(feed="6.25", change=change(1, 4)), "defer", ["multiplier-change"]),
    "split, pool agrees": (facts(change=change(None, 4)), "defer", ["multiplier-change"]),
    "reverse split to 1": (facts(change=change(None, 1)), "defer", ["multiplier-change"]),
    "reverse split to about 1": (
        facts(feed=50, change=change(None, 1.0008)),
        "defer",
        ["multiplier-change"],
    ),
    "split, then a round": (facts(change=change(1, 4, ago=60)), "allow", []),
    "split still to come": (facts(change=change(1, 4, ago=-1)), "allow", []),
    "dividend": (facts(change=change(None, 1.0008)), "allow", []),
    "dividend after an old split": (facts(change=change(4, 4.0032)), "allow", []),
}


@pytest.mark.parametrize(("given", "verdict", "hazards"), BUYING.values(), ids=BUYING)
def test_buying(given, verdict, hazards):
    decision = decide(given, Order(100))
    assert (decision.verdict, decision.hazards) == (verdict, hazards)
    assert decision.allow == bool(decision) == (verdict == "allow") == (not decision.reasons)
    assert decision.hazard == (hazards[0] if hazards else None)


@pytest.mark.parametrize(
    ("given", "hazards"),
    [
        (facts(pool="23.75"), []),
        (facts(pool="23.74"), ["premium"]),
        (facts(pool=75), []),
        (facts(feed=25 * 10**8), ["bad-feed"]),
    ],
)
def test_a_seller_minds_the_discount(given, hazards):
    assert decide(given, Order(100, "sell")).hazards == hazards


def test_the_limits_are_the_callers():
    dear = facts(pool=27, slippage="0.02")
    assert decide(dear, Order(100, max_premium_pct=8)).allow
    assert decide(dear, Order(100, max_premium_pct=8, max_slippage_pct=1)).hazards == ["slippage"]


def test_feed_hours_go_by_the_heartbeat_and_the_calendar():
    assert decide(facts(age=21 * HOUR), Order(100), FEED_HOURS).allow
    assert decide(facts(age=25 * HOUR), Order(100), FEED_HOURS).hazards == ["stale-feed"]
    assert decide(facts(SUNDAY, age=22 * HOUR), Order(100), FEED_HOURS).hazards == ["market-closed"]


@pytest.mark.parametrize(
    ("given", "value_usd", "hazards"),
    [
        (facts(), 250, []),
        (facts(pool=None), 250, []),
        (facts(pool=75, paused=True), 250, []),
        (facts(change=change(1, 4, ago=HOUR)), 250, []),
        (facts(change=change(None, 1.0008)), 250, []),
        (facts(SUNDAY, age=46 * HOUR), 250, ["market-closed", "stale-feed"]),
        (facts(oracle_paused=True), 250, ["oracle-paused"]),
        (facts(feed=100, change=change(None, 4)), None, ["multiplier-change"]),
        (facts(feed=25 * 10**8, pool=None), None, ["bad-feed"]),
        (facts(feed=2_500), None, ["bad-feed"]),
        (facts(feed=None), None, ["bad-feed"]),
    ],
)
def test_a_valuation_says_how_far_to_trust_it(given, value_usd, hazards):
    valuation = appraise(given, 10 * ONE, EXCHANGE_HOURS)
    assert (valuation.value_usd, valuation.hazards) == (value_usd, hazards)
    assert valuation.reliable == (not hazards)


def test_a_counterfeit_has_no_value():
    valuation = appraise(facts(genuine=False), ONE, EXCHANGE_HOURS)
    assert (valuation.value_usd, valuation.reliable) == (None, False)


@given(
    feed=st.integers(-(2**255), 2**255) | st.integers(1, 100),
    pool=st.integers(0, 2**200) | st.integers(1, 100),
    age=st.integers(0, 2 * HOUR),
)
def test_whatever_is_allowed_is_fresh_and_near_the_feed(feed, pool, age):
    allowed = decide(facts(feed=feed, pool=pool, age=age), Order(100)).allow
    sane = 0 < feed < 10**7 and feed < 50 * pool and 100 * pool <= 105 * feed
    assert allowed == (sane and age <= HOUR)


@pytest.mark.parametrize(
    "wrong",
    [
        {"usd_in": 0},
        {"usd_in": math.nan},
        {"usd_in": math.inf},
        {"side": "long"},
        {"max_premium_pct": math.nan},
        {"max_slippage_pct": -1},
    ],
)
def test_a_senseless_order_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Order(**{"usd_in": 100} | wrong)


def test_importing_the_guard_loads_nothing_heavy():
    code = "import sys, crashlab.guard; print({'web3', 'eth_abi', 'holidays'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
