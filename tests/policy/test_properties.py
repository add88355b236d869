from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from crashlab_policy.checks import decide
from crashlab_policy.wire import read_facts, read_policy, read_request
from tests.policy import simple_model
from tests.policy.questions import DATA, fields, question

UNITS = st.integers(0, 300) | st.integers(0, 2**255 - 1)
BPS = st.integers(0, 100) | st.integers(0, 10_000) | st.just(10_000)
NAMES = st.sampled_from(["0xAbC1", "0XABC1", "0xdef2", "WETH", "weth", "treasury", "q1", ""])


def near(*values):
    return st.sampled_from([value + step for value in values for step in (-1, 0, 1)])


def digits(*values):
    return (near(*values) | UNITS).map(str)


# Values crowd round the edges of the question that passes, where mistakes would be.
POLICY = {
    **{f"allowed_{kind}": st.lists(NAMES) for kind in ("tokens", "routers", "recipients")},
    "max_slippage_bps": near(30) | BPS,
    "spend_cap": digits(100),
    "quote_ttl_seconds": near(5),
}
REQUEST = dict.fromkeys(DATA["question"]["request"], NAMES | st.text()) | {
    "amount_in": digits(1, 100, 2**255) | st.text("0123456789-+.e_ \n", max_size=4) | st.text()
}
FACTS = {
    "now_ms": near(95_000, 125_000),
    "deadline_ms": near(100_000),
    "balance": digits(100),
    "spent": digits(150),
    "spend": digits(250),
    **{f"quote.{name}": NAMES for name in ("quote_id", "token_in", "token_out")},
    "quote.amount_in": digits(100),
    "quote.amount_out": digits(1, 995_000),
    "quote.mid_amount_out": digits(1, 1_002_010),
    "quote.issued_at_ms": near(70_000, 100_000),
    "quote.used": st.booleans(),
}
VALUES = (
    {f"policy.{name}": values for name, values in POLICY.items()}
    | {f"request.{name}": values for name, values in REQUEST.items()}
    | {f"facts.{name}": values | st.none() for name, values in FACTS.items()}
)
CHANGE = st.one_of(st.tuples(st.just(path), values) for path, values in VALUES.items())
CHANGES = st.lists(CHANGE, max_size=8).map(dict)


def decision_on(changes, unset=()):
    asked = question(changes, unset)
    policy, facts = read_policy(asked.policy, "policy"), read_facts(asked.facts, "facts")
    return decide(policy, read_request(asked.request), facts)


def on_quote(mid, out, limit_bps):
    quote = {"facts.quote.mid_amount_out": str(mid), "facts.quote.amount_out": str(out)}
    return decision_on(quote | {"policy.max_slippage_bps": limit_bps})


@settings(max_examples=500)
@given(CHANGES)
def test_the_checks_agree_with_a_simple_model(changes):
    assert decision_on(changes).failed == simple_model.failed_checks(**fields(changes))


@given(CHANGES, st.sampled_from(list(FACTS)))
def test_withholding_a_fact_never_helps(changes, fact):
    knowing_less = decision_on(changes, [f"facts.{fact}"]).failed
    assert knowing_less
    assert set(knowing_less) >= set(decision_on(changes).failed)


@given(UNITS.filter(bool), UNITS, BPS)
def test_slippage_is_the_true_loss_rounded_up(mid, out, limit_bps):
    loss_bps = max(0, Fraction(mid - out, mid) * 10_000)
    assert loss_bps <= on_quote(mid, out, limit_bps).slippage_bps < loss_bps + 1


@given(UNITS.filter(bool), st.integers(0, 9_999))
def test_the_floor_is_the_least_output_that_is_allowed(mid, limit_bps):
    floor = on_quote(mid, mid, limit_bps).min_amount_out
    assert on_quote(mid, floor, limit_bps).failed == []
    assert on_quote(mid, floor - 1, limit_bps).failed == ["slippage", "min-output"]
