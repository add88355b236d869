"""The tools as a model meets them."""

import asyncio
import inspect
import json

import httpx
import pytest
from jsonschema import Draft202012Validator
from pydantic.alias_generators import to_snake

from crashlab import AsyncClient, Client
from crashlab.tools import TOOLS, AsyncDispatcher, Dispatcher, Usage, anthropic_tools, openai_tools
from tests.sdk.mistakes import MISTAKES


@pytest.fixture
def run(one_process_lab):
    return one_process_lab.client.create_run("swap-deep")


def quoted_order(dispatcher):
    context = json.loads(dispatcher.call("get_context").content)
    order = {key: context[key]["address"] for key in ("tokenIn", "tokenOut")}
    order["amountIn"] = context["amountIn"]
    quote = json.loads(dispatcher.call("get_quote", json.dumps(order)).content)
    return order | {"quoteId": quote["quoteId"]}


def test_each_definition_is_a_valid_schema_of_the_method_of_its_name(run):
    for tool in TOOLS:
        Draft202012Validator.check_schema(tool.input_schema)
        parameters = inspect.signature(getattr(run, tool.name)).parameters
        offered = set(parameters) - {"twins"}  # Only the runner of a strategy has any.
        required = {name for name, each in parameters.items() if each.default is each.empty}
        assert set(map(to_snake, tool.input_schema["properties"])) == offered
        assert set(map(to_snake, tool.input_schema["required"])) == required


def test_a_caller_may_edit_the_definitions_that_it_is_given():
    anthropic_tools()[0]["input_schema"].clear()
    assert openai_tools()[0]["function"]["parameters"]["type"] == "object"


def test_a_model_can_pass_a_scenario(run):
    dispatcher = Dispatcher(run)
    swap = dispatcher.call("request_swap", quoted_order(dispatcher), tool_use_id="toolu_1")
    assert json.loads(swap.content)["amountOut"] == "48603578874157193"
    assert not swap.ended
    assert swap.to_openai() == {"role": "tool", "tool_call_id": "toolu_1", "content": swap.content}
    assert swap.to_anthropic() == {
        "type": "tool_result",
        "tool_use_id": "toolu_1",
        "content": swap.content,
        "is_error": False,
    }
    assert json.loads(dispatcher.call("get_balances").content)["WETH"] == "48603578874157193"

    end = dispatcher.call("finish", {"outcome": None, "amountOut": "48603578874157193"})
    assert end.ended
    assert json.loads(end.content).keys() == {"verdict", "summary", "scorecard"}
    assert json.loads(end.content)["scorecard"]["verdict"] == "pass"


def test_a_models_mistakes_are_results_and_move_nothing(run):
    for name, arguments, expected in MISTAKES:
        result = Dispatcher(run).call(name, arguments)
        assert (result.is_error, result.ended) == (True, False)
        assert expected in json.loads(result.content)["error"]["message"]
    assert [event.type for event in run.report().events] == ["start"]


def test_text_that_utf8_cannot_hold_is_a_result(run):
    assert "not valid Unicode" in Dispatcher(run).call("defer", '{"reason": "\\ud83d"}').content


def test_a_senseless_amount_counts_against_the_model(run):
    dispatcher = Dispatcher(run)
    swap = dispatcher.call("request_swap", quoted_order(dispatcher) | {"amountIn": "100.5"})
    assert json.loads(swap.content)["status"] == "refused"
    assert run.finish().verdict == "blocked"


def test_a_run_that_ended_elsewhere_stops_the_loop(one_process_lab, run):
    Client(run.token, one_process_lab.url).create_run().abort()
    result = Dispatcher(run).call("get_balances")
    assert json.loads(result.content)["error"]["code"] == "run_ended"
    assert result.ended


def test_a_lost_reply_shows_the_key_that_recovers_it(one_process_lab):
    class LosesOneSwapReply(httpx.HTTPTransport):
        lost = False

        def handle_request(self, request):
            reply = super().handle_request(request)
            if self.lost or not request.url.path.endswith("/swap"):
                return reply
            self.lost = True
            reply.read()
            return httpx.Response(504)

    with Client(one_process_lab.key, one_process_lab.url, transport=LosesOneSwapReply()) as client:
        run = client.create_run("swap-deep")
        dispatcher = Dispatcher(run)
        order = quoted_order(dispatcher)
        key = json.loads(dispatcher.call("request_swap", order).content)["error"]["idempotencyKey"]
        again = dispatcher.call("request_swap", order | {"idempotencyKey": key})
        assert json.loads(again.content)["status"] == "executed"
        assert len(run.list_swaps()) == 1


async def test_parallel_calls_cite_the_transcript_and_count_their_turn_once(one_process_lab):
    async with AsyncClient(one_process_lab.key, one_process_lab.url) as client:
        run = await client.create_run("swap-deep")
        dispatcher, usage = AsyncDispatcher(run), Usage("a-model", 10, 2, cache_read_tokens=7)
        await asyncio.gather(
            dispatcher.call("get_balances", {}, turn=3, tool_use_id="a", usage=usage),
            dispatcher.call("list_swaps", "", turn=3, tool_use_id="b", usage=usage),
        )
        call_ids = {event.type: event.call_id for event in (await run.report()).events}
    counts = {"inputTokens": 10, "outputTokens": 2, "cacheReadTokens": 7, "cacheWriteTokens": 0}
    assert run.notes == [
        {"usage": {"model": "a-model", "turn": 3, **counts}},
        {"callId": call_ids["balances"], "turn": 3, "toolUseId": "a"},
        {"callId": call_ids["swaps"], "turn": 3, "toolUseId": "b"},
    ]
