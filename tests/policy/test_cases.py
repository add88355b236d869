import pytest

from crashlab_policy.service import PolicyService
from crashlab_protos.v1 import policy_pb2 as pb
from tests.policy.questions import DATA, failed, question

CASES, NEEDED_BY = DATA["cases"], DATA["needed_by"]
CHECKS = {
    "token-in": "Token in is supported",
    "token-out": "Token out is supported",
    "router": "Router is the configured venue",
    "recipient": "Recipient is the simulated wallet",
    "amount": "Amount is a positive integer",
    "spend-cap": "Within spend cap",
    "balance": "Wallet has enough balance",
    "quote-match": "Request matches a quote from this run",
    "quote-fresh": "Quote has not expired",
    "slippage": "Quote slippage within limit",
    "min-output": "Minimum output enforced",
}

check_swap = PolicyService().check_swap


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
async def test_case(case):
    assert case.keys() <= {"set", "unset", "fails", "says", "gives"}
    decision = await check_swap(question(case.get("set"), case.get("unset", ())))

    assert failed(decision) == case["fails"]
    assert decision.allowed == (not case["fails"])
    assert [(check.id, check.label) for check in decision.checks] == list(CHECKS.items())
    assert all(check.detail for check in decision.checks)
    if "says" in case:
        assert case["says"] in next(check.detail for check in decision.checks if not check.passed)
    for field, value in case.get("gives", {}).items():
        assert decision.HasField(field)
        assert getattr(decision, field) == value


@pytest.mark.parametrize("fact", NEEDED_BY)
async def test_an_unset_fact_fails_its_checks(fact):
    assert failed(await check_swap(question(unset=[f"facts.{fact}"]))) == NEEDED_BY[fact]


async def test_without_a_quote_there_is_no_floor_to_mistake_for_zero():
    decision = await check_swap(question(unset=["facts.quote"]))
    assert not decision.HasField("min_amount_out")
    assert not decision.HasField("slippage_bps")


def test_the_cases_cover_every_check_and_every_fact():
    assert {case["fails"][0] for case in CASES.values() if case["fails"]} == CHECKS.keys()
    facts = set(pb.Facts.DESCRIPTOR.fields_by_name) - {"quote"}
    facts |= {f"quote.{name}" for name in pb.QuoteFacts.DESCRIPTOR.fields_by_name}
    assert facts == NEEDED_BY.keys()
