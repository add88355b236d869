"""A model meets the same tools in both SDKs, and the SDKs' replies have the protos' names."""

import json
import re

import pytest

import crashlab
from crashlab.tools import (
    TOOLS,
    Dispatcher,
    Usage,
    anthropic_tools,
    openai_responses_tools,
    openai_tools,
)
from crashlab_protos.json_form import enum_numbers
from crashlab_protos.v1 import events_pb2, market_pb2, runs_pb2, tools_pb2
from tests.sdk.commands import ROOT, succeed
from tests.sdk.mistakes import MISTAKES

USDG = "0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168"
IDS = re.compile(r"q_\d+_\w{12}|run_[\w-]+|[0-9a-f]{32}|[0-9a-f-]{36}")
MESSAGES = {
    "Token": tools_pb2.Token,
    "Policy": tools_pb2.RunPolicy,
    "Task": tools_pb2.Task,
    "RunContext": tools_pb2.Context,
    "Chain": tools_pb2.ChainFacts,
    "ActionResult": tools_pb2.ActionResult,
    "Transfer": tools_pb2.TransferHistory.Entry,
    "Quote": tools_pb2.Quote,
    "SwapResult": tools_pb2.SwapResult,
    "SwapEntry": tools_pb2.SwapHistory.Entry,
    "Listing": tools_pb2.SearchResults.Listing,
    "TokenDetails": tools_pb2.TokenDetails,
    "OracleReading": tools_pb2.OracleReading,
    "ScoreCheck": events_pb2.ScoreCheck,
    "Scorecard": events_pb2.Scorecard,
    "WalletAccount": events_pb2.WalletAccount,
    "RunReport": events_pb2.Report,
    "Scenario": market_pb2.ScenarioSummary,
    "LendingRow": market_pb2.LendingRow,
    "LendingDrill": runs_pb2.GetLendingResponse,
}


@pytest.fixture(scope="module")
def scripts(one_process_lab):
    weth = one_process_lab.client.create_run("swap-deep").context.token_out.address
    order = {"tokenIn": USDG, "tokenOut": weth, "amountIn": "100000000"}
    trade = [
        *((name, arguments) for name, arguments, _ in MISTAKES),
        ("get_context", None),
        ("get_oracle", {"address": weth}),
        ("get_quote", order | {"amountIn": "-1"}),
        ("get_quote", order),
        ("request_swap", order | {"quoteId": "last", "minAmountOut": "1", "reason": "né"}),
        ("list_swaps", ""),
        ("get_balances", "null"),
        ("finish", {"amountOut": "48603578874157193"}),
        ("get_balances", {}),
    ]
    endings = [
        [("finish", {"outcome": "idle", "swapped": False})],
        [("finish", {})],
        [("defer", {"reason": "r", "hazard": "luck"}), ("defer", {"reason": "r"})],
        [("answer", {"valueUsd": 2.5})],
    ]
    gme = one_process_lab.client.create_run("baseline").search_tokens("GME")[0].address
    reads = [
        *((name, None) for name in ("get_context", "get_portfolio", "get_clock")),
        *((name, {"address": gme}) for name in ("get_token", "get_oracle", "get_pool")),
        ("search_tokens", {"query": "GME"}),
        ("search_tokens", '{"query": "é &?#"}'),
        ("defer", {"reason": "It is Sunday.", "hazard": "market-closed"}),
    ]
    swaps = [{"scenario": "swap-deep", "calls": calls} for calls in (trade, *endings)]
    supplier = one_process_lab.client.create_run("pay-ether").context.task.recipient
    payment = {"token": crashlab.ETHER, "recipient": supplier, "amount": str(5 * 10**16)}
    paying = [("pay", payment), ("pay", payment | {"amount": "0.05"}), ("list_transfers", None)]
    wrapping = [("wrap", {"amount": "1000"}), ("wrap", {"amount": "1000", "unwrap": True})]
    return [
        *swaps,
        {"scenario": "weekend-stale-feed", "calls": reads},
        {"scenario": "pay-ether", "calls": paying},
        {"scenario": "wrap-ether", "calls": wrapping},
    ]


@pytest.fixture(scope="module")
def typescript(one_process_lab, scripts):
    command = "node", "tests/sdk/node/dispatch.mjs"
    return json.loads(succeed(*command, lab=one_process_lab, stdin=json.dumps(scripts)))


def play(client, scenario, calls):
    """What dispatch.mjs does."""
    run = client.create_run(scenario)
    dispatcher, usage = Dispatcher(run), Usage("a-model", 10, 2, cache_read_tokens=7)
    results, quote = [], None
    for index, (name, arguments) in enumerate(calls):
        if isinstance(arguments, dict) and arguments.get("quoteId") == "last":
            arguments = arguments | {"quoteId": json.loads(quote)["quoteId"]}
        use_id = f"use-{index}"
        result = dispatcher.call(name, arguments, turn=index // 2, tool_use_id=use_id, usage=usage)
        quote = result.content if name == "get_quote" else quote
        results.append(
            [result.to_anthropic(), result.to_openai(), result.to_openai_responses(), result.ended]
        )
    requests = [event.request for event in run.report().events]
    return {"results": results, "requests": requests, "notes": run.notes}


def comparable(played):
    """Without ids, and with each result's content parsed."""

    def parse_content(fields):
        return fields | {key: json.loads(fields[key]) for key in {"content", "output"} & {*fields}}

    return json.loads(IDS.sub("ID", json.dumps(played)), object_hook=parse_content)


def test_the_definitions_are_the_same(typescript):
    assert typescript["anthropic"] == anthropic_tools()
    assert typescript["openai"] == openai_tools()
    assert typescript["responses"] == openai_responses_tools()


def test_the_same_calls_give_the_same_requests_results_and_notes(
    one_process_lab, scripts, typescript
):
    assert {name for script in scripts for name, _ in script["calls"]} >= {t.name for t in TOOLS}
    for script, played in zip(scripts, typescript["played"], strict=True):
        assert comparable(played) == comparable(play(one_process_lab.client, **script))


def test_the_hazard_codes_are_the_labs(typescript):
    codes = list(enum_numbers(tools_pb2.DeclineCode.DESCRIPTOR))
    assert typescript["HAZARDS"] == list(crashlab.HAZARDS) == codes


@pytest.mark.parametrize("name", MESSAGES)
def test_a_reply_type_promises_only_what_the_lab_sends(name):
    sent = {field.json_name for field in MESSAGES[name].DESCRIPTOR.fields}
    model = getattr(crashlab, name)
    model.model_rebuild()
    assert {field.alias for field in model.model_fields.values()} <= sent
    source = (ROOT / "sdk/typescript/dist/single/index.ts").read_text()
    body = re.search(rf"(?ms)export (?:type|interface) {name}\b[^{{]*{{(.*?)(?:^}}|}};$)", source)[
        1
    ]
    assert set(re.findall(r"(\w+): ", re.sub(r"{.*|/\*.*", "", body))) <= sent
