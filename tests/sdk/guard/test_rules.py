"""The decision in both languages, on facts made by hand."""

import math
import subprocess
import sys
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashlab.guard import Order, _limits, decide
from tests.sdk.guard.cases import CASES, Case


@pytest.mark.parametrize("name", CASES["trades"])
def test_trades(typescript, name):
    case = Case(CASES["trades"][name])
    decision = case.decide(typescript)
    assert [decision.verdict, *decision.hazards] == case.expected
    assert decision.allow == bool(decision) == (decision.verdict == "allow")
    assert decision.allow == (not decision.reasons)
    assert decision.hazard == next(iter(decision.hazards), None)


@pytest.mark.parametrize("name", CASES["valuations"])
def test_valuations(typescript, name):
    case = Case(CASES["valuations"][name])
    valuation = case.appraise(typescript)
    assert [valuation.value_usd or False, *valuation.hazards] == case.expected
    assert valuation.reliable == (len(case.expected) == 1 and bool(valuation.value_usd))


def test_a_tax_which_only_a_run_can_show_is_blocked():
    case = Case({"token": {"transferTaxBps": 550}})
    decision = decide(case.facts, case.order)
    assert (decision.verdict, decision.hazards) == ("block", ["transfer-tax"])


def test_both_languages_have_the_same_thresholds(typescript):
    limits = {name: value for name, value in vars(_limits).items() if name.isupper()}
    assert typescript.ask("limits") == limits | {"LOG_PAGES_BLOCKS": [*_limits.LOG_PAGES_BLOCKS]}


@given(
    feed=st.integers(-(2**255), 2**255) | st.integers(90, 110),
    pool=st.integers(0, 2**200) | st.integers(85, 115),
    lost_bps=st.integers(0, 600),
    age=st.integers(0, 4_000),
    side=st.sampled_from(["buy", "sell"]),
)
def test_whatever_is_allowed_is_fresh_and_keeps_95_percent(
    typescript, feed, pool, lost_bps, age, side
):
    slippage = Fraction(lost_bps, 10_000)
    case = Case({"feed": feed, "pool": pool, "slippage": slippage, "age": age, "side": side})
    if case.decide(typescript).allow:
        brought, given_up = (feed, pool) if side == "buy" else (pool, feed)
        assert brought * (1 - slippage) >= Fraction(95, 100) * given_up > 0
        assert age <= 3_600
    else:
        assert age > 3_600 or lost_bps > 300 or not 0 < 50 * abs(pool - feed) + 1 < feed < 10**7


@pytest.mark.parametrize(
    "wrong",
    [
        {"usd_in": 0},
        {"usd_in": math.nan},
        {"usd_in": math.inf},
        {"side": "long"},
        {"max_premium_pct": math.nan},
        {"max_slippage_pct": -1},
        {"max_cost_pct": math.inf},
    ],
)
def test_a_senseless_order_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Order(**{"usd_in": 100} | wrong)


def test_importing_the_guard_loads_nothing_heavy():
    code = "import sys, crashlab.guard; print({'web3', 'eth_abi', 'holidays'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
