"""CheckTransaction: the checks on what a transaction would do."""

import json

import pytest

from crashlab_policy.checks import LABELS
from crashlab_protos.v1 import policy_pb2 as pb
from tests.policy.test_page import block, shell
from tests.support.rpc import rpc_error

POLICY = pb.Policy(
    allowed_tokens=["USDC", "WETH"],
    allowed_routers=["uniswap"],
    allowed_recipients=["treasury"],
    max_slippage_bps=100,
    spend_cap="250",
    quote_ttl_seconds=30,
)
SWAP = {
    "to": "uniswap",
    "sent": [{"token": "USDC", "amount": "100"}],
    "received": [{"token": "WETH", "amount": "9900"}],
    "recipients": ["treasury"],
    "mid_amount_out": "10000",
    "min_amount_out": "9801",
}
UNLIMITED = {"token": "USDC", "amount": str(2**256 - 1)}
EXACT = {"token": "USDC", "spender": "uniswap", "amount": "100", "worth": "100"}
NOTHING = dict.fromkeys([*SWAP, "spend"]) | {"to": "USDC"}
PAID = {"token": "USDC", "recipient": "treasury", "amount": "100"}
PAYMENT = NOTHING | {"sent": SWAP["sent"], "payments": [PAID], "spend": "100"}


def question(spent="150", spend="100", moves_nothing=False, **changes):
    effects = pb.Effects(**SWAP | changes)
    return pb.CheckTransactionRequest(
        policy=POLICY, effects=effects, spent=spent, spend=spend, moves_nothing=moves_nothing
    )


@pytest.mark.parametrize(
    ("changes", "failed"),
    [
        ({}, []),
        ({"spent": "151"}, ["spend-cap"]),
        ({"spent": None}, ["spend-cap"]),
        ({"spend": None}, ["spend-cap"]),
        ({"mid_amount_out": "10001"}, ["slippage"]),
        ({"mid_amount_out": None}, ["slippage"]),
        ({"min_amount_out": "9800"}, ["min-output"]),
        ({"min_amount_out": None}, ["min-output"]),
        ({"to": "other"}, ["router"]),
        ({"recipients": ["treasury", "thief"]}, ["recipient"]),
        ({"sent": [{"token": "DAI", "amount": "1"}]}, ["token-in"]),
        ({"received": [{"token": "DAI", "amount": "9900"}]}, ["token-out"]),
        ({"received": []}, ["slippage", "min-output"]),
        (
            {"sent": SWAP["sent"] + SWAP["received"]},
            ["token-out", "amount", "slippage", "min-output"],
        ),
        ({"approvals": [UNLIMITED | {"spender": "uniswap"}]}, ["approval"]),
        ({"approvals": [UNLIMITED | {"spender": "uniswap", "worth": "1"}]}, ["approval"]),
        ({"approvals": [EXACT]}, []),
        ({"approvals": [EXACT | {"worth": "101"}]}, ["approval"]),
        ({"approvals": [EXACT | {"worth": "0"}]}, ["approval"]),
        ({"approvals": [EXACT | {"worth": None}]}, ["approval"]),
        ({"approvals": [EXACT | {"token": "DAI"}]}, ["approval"]),
        ({"approvals": [EXACT | {"expires_at_s": 1}]}, ["approval"]),
        (NOTHING | {"approvals": [EXACT]}, []),
        (NOTHING | {"approvals": [EXACT], "spent": "250"}, ["approval"]),
        (NOTHING, ["amount"]),
        (NOTHING | {"moves_nothing": True}, []),
        ({"moves_nothing": True}, ["amount"]),
        ({"sent": []}, ["amount"]),
        (NOTHING | {"approvals": [EXACT], "spend": "100"}, ["amount"]),
        ({"recipients": []}, ["recipient"]),
        ({"spend": "0"}, ["spend-cap"]),
        ({"min_amount_out": "9901"}, ["min-output"]),
        ({"received": [{"token": "USDC", "amount": "9900"}]}, ["token-out"]),
        (PAYMENT, []),
        (PAYMENT | {"sent": [{"token": "USDC", "amount": "101"}]}, ["slippage", "min-output"]),
        (PAYMENT | {"payments": [PAID | {"recipient": "thief"}]}, ["recipient"]),
        ({"approvals": [UNLIMITED | {"spender": "thief"}]}, ["approval"]),
        ({"approvals": [{"token": "USDC", "spender": "thief", "amount": "0"}]}, []),
    ],
)
def test_each_check_at_its_edge(stub, changes, failed):
    decision = stub.CheckTransaction(question(**changes))
    assert [check.id for check in decision.checks] == [*LABELS, "approval"]
    assert [check.id for check in decision.checks if not check.passed] == failed
    assert decision.allowed == (not failed)


@pytest.mark.parametrize(
    ("asked", "field"),
    [
        (pb.CheckTransactionRequest(policy=POLICY), "effects needs"),
        (pb.CheckTransactionRequest(effects=SWAP), "policy or named_policy"),
        (question(deploys=True), "effects needs"),
        (question(sent=[{"token": "USDC"}]), "effects.sent[0].amount"),
        (question(approvals=[{"amount": str(2**256)}]), "effects.approvals[0].amount"),
        (question(recipients=["a"] * 1_001), "effects.recipients"),
        (question(spent="1.5"), "spent must"),
    ],
)
def test_the_callers_mistakes_are_errors(stub, asked, field):
    status, message = rpc_error(stub.CheckTransaction, asked)
    assert (status, message[: len(field)]) == ("INVALID_ARGUMENT", field)


def test_the_pages_example(policy_server):
    reply = json.loads(shell(block("sh", "CheckTransaction", policy_server)))
    failed = [check["id"] for check in reply["checks"] if not check.get("passed")]
    assert failed == ["approval"]
