from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from crashlab_policy.checks import decide
from crashlab_policy.model import Conditions
from crashlab_policy.rules import judge_transaction
from crashlab_policy.wire import read_effects, read_facts, read_policy, read_request
from crashlab_protos.v1 import policy_pb2 as pb
from tests.policy import simple_model
from tests.policy.questions import DATA, fields, question

EPOCH_MS = 1_772_000_000_000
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
    "now_ms": near(EPOCH_MS + 95_000, EPOCH_MS + 125_000, 10**12, 1),
    "deadline_ms": near(EPOCH_MS + 100_000),
    "balance": digits(100),
    "spent": digits(150),
    "spend": digits(1, 250),
    **{f"quote.{name}": NAMES for name in ("quote_id", "token_in", "token_out")},
    "quote.amount_in": digits(100),
    "quote.amount_out": digits(1, 995_000),
    "quote.mid_amount_out": digits(1, 1_002_010),
    "quote.issued_at_ms": near(EPOCH_MS + 70_000, EPOCH_MS + 100_000, 10**12, 1),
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
    return decide(policy, read_request(asked.request), facts, Conditions())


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


WALLET_POLICY = {
    "allowed_tokens": ["USDC", "WETH"],
    "allowed_routers": ["uniswap"],
    "allowed_recipients": ["treasury"],
    "max_slippage_bps": 100,
    "spend_cap": "250",
    "transaction_cap": "120",
    "quote_ttl_seconds": 30,
}
NO_EFFECTS = dict.fromkeys(("sent", "received", "recipients", "payments", "approvals"), ())
NO_EFFECTS |= dict.fromkeys(("mid_amount_out", "min_amount_out", "spend"))
NO_EFFECTS |= {"to": "USDC", "spent": 150, "moves_nothing": False}
SENDS = {"sent": [("USDC", 100)], "spend": 100, "recipients": ["treasury"]}
ALLOWED = [
    SENDS | {"received": [("WETH", 9_900)], "mid_amount_out": 10_000, "min_amount_out": 9_801},
    SENDS | {"payments": [("USDC", "treasury", 100)]},
    {"approvals": [("USDC", "uniswap", 100, 100)]},
    {"moves_nothing": True},
]
TOKENS = st.sampled_from(["USDC", "WETH", "DAI"])
ACCOUNTS = st.sampled_from(["uniswap", "treasury", "thief"])
FLOWS = st.dictionaries(TOKENS, near(100, 9_900), max_size=2).map(lambda each: [*each.items()])
WORTH = near(1, 100, 120) | st.none()
PARTS = {
    "to": TOKENS | ACCOUNTS,
    "sent": FLOWS,
    "received": FLOWS,
    "recipients": st.lists(ACCOUNTS, max_size=2),
    "payments": st.lists(st.tuples(TOKENS, ACCOUNTS, near(50, 100)), max_size=2),
    "approvals": st.lists(st.tuples(TOKENS, ACCOUNTS, near(1, 2**159), WORTH), max_size=2),
    "mid_amount_out": near(1, 10_000) | st.none(),
    "min_amount_out": near(1, 9_801, 9_900) | st.none(),
    "spent": near(1, 150, 250) | st.none(),
    "spend": WORTH,
    "moves_nothing": st.booleans(),
}
PART = st.one_of(st.tuples(st.just(name), values) for name, values in PARTS.items())


def failed_on_effects(parts):
    def text(value):
        return None if value is None else str(value)

    def listed(name, *keys):
        return [dict(zip(keys, map(text, each), strict=True)) for each in parts[name]]

    asked = pb.CheckTransactionRequest(
        effects={
            "to": parts["to"],
            "recipients": parts["recipients"],
            "payments": listed("payments", "token", "recipient", "amount"),
            "approvals": listed("approvals", "token", "spender", "amount", "worth"),
            **{side: listed(side, "token", "amount") for side in ("sent", "received")},
            **{name: text(parts[name]) for name in ("mid_amount_out", "min_amount_out")},
        },
        moves_nothing=parts["moves_nothing"],
        **{name: text(parts[name]) for name in ("spent", "spend")},
    )
    policy = read_policy(pb.Policy(**WALLET_POLICY), "policy")
    return judge_transaction(policy, read_effects(asked), Conditions()).failed


@settings(max_examples=600)
@given(st.sampled_from(ALLOWED), st.lists(PART, max_size=4).map(dict))
def test_the_checks_on_effects_agree_with_a_simple_model(allowed, changes):
    parts = NO_EFFECTS | allowed | changes
    facts = (parts[name] for name in ("spent", "spend", "moves_nothing"))
    expected = simple_model.failed_transaction_checks(WALLET_POLICY, parts, *facts)
    assert failed_on_effects(parts) == expected


def test_leaving_out_a_part_that_an_action_needs_refuses_it():
    for allowed in ALLOWED:
        assert failed_on_effects(NO_EFFECTS | allowed) == []
        # A payment names its recipient twice.
        for part in allowed.keys() - ({"recipients"} if "payments" in allowed else set()):
            assert failed_on_effects(NO_EFFECTS | allowed | {part: NO_EFFECTS[part]}), part
