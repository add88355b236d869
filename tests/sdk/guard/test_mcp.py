"""`crashlab mcp guard` with the official client, on an endpoint that only ever throttles."""

import json

import pytest
from jsonschema import Draft202012Validator
from typer.testing import CliRunner

from crashlab_cli.main import app
from tests.sdk.guard.clients import GME, mcp_guard
from tests.support.loopback import json_server

ORDER = {"token": GME, "pool": GME, "usdIn": 100, "side": "buy"}
GOOD_CALLS = {
    "revers_check_identity": {"token": GME},
    "revers_market_state": {"token": GME, "nowSec": 1_790_000_000},
    "revers_pretrade": ORDER | {"maxPremiumPct": None, "now": 1_790_000_000},
    "revers_position_value": {"token": GME, "balance": str(10**30)},
}
MISTAKES = [
    ("revers_trade", ORDER, "The tools are revers_check_identity"),
    ("revers_check_identity", None, "token: Field required"),
    ("revers_check_identity", {"token": "GME"}, "token must be an address"),
    ("revers_market_state", {"token": GME, "nowSec": 1_790_000_000_000}, "not milliseconds"),
    ("revers_pretrade", ORDER | {"maxPremium": 1}, "maxPremium: Extra"),
    ("revers_pretrade", ORDER | {"usdIn": True}, "usdIn: "),
    ("revers_pretrade", ORDER | {"usdIn": -1}, "must be above 0"),
    ("revers_pretrade", ORDER | {"side": "long"}, "side: "),
    ("revers_position_value", {"token": GME, "balance": 1.5}, "balance: "),
    ("revers_position_value", {"token": GME, "balance": "1e18"}, "balance: "),
    ("revers_position_value", {"token": GME, "balance": -1}, "whole number of base units"),
]


async def test_mistakes_and_a_failing_endpoint_are_errors_and_never_answers():
    requests = []

    def throttle(request):
        requests.append(request)
        return 200, {"jsonrpc": "2.0", "id": 1, "error": {"code": -32005, "message": "slow down"}}

    with json_server(throttle) as url:
        async with mcp_guard(REVERS_RPC_URL=url) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == list(GOOD_CALLS)
            for tool in tools:
                assert tool.description and tool.annotations.read_only_hint
                given = {k: v for k, v in GOOD_CALLS[tool.name].items() if v is not None}
                Draft202012Validator(tool.input_schema).validate(given)

            for name, arguments, expected in MISTAKES:
                result = await client.call_tool(name, arguments)
                assert result.is_error
                assert expected in json.loads(result.content[0].text)["error"]["message"]
            assert requests == []

            for name, arguments in GOOD_CALLS.items():
                result = await client.call_tool(name, arguments)
                assert result.is_error
                assert result.structured_content.keys() == {"error"}
                assert result.structured_content["error"]["code"] == "read_failed"
                assert "slow down" in result.structured_content["error"]["message"]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"CRASHLAB_RPC_URL": None}, "CRASHLAB_RPC_URL"),
        ({"CRASHLAB_RPC_URL": "wss://127.0.0.1/a-secret"}, "starts with http://"),
        ({"CRASHLAB_REGISTRY": "0x1234"}, "CRASHLAB_REGISTRY): An address is"),
        ({"REVERS_FEEDS": GME}, "TOKEN=FEED"),
        ({"CRASHLAB_FEEDS": f"GME={GME}"}, "CRASHLAB_FEEDS): An address is"),
        ({"CRASHLAB_SESSION": "always"}, "'exchange' or 'feed'"),
    ],
)
def test_a_wrong_setting_is_named(variables, expected):
    env = {"CRASHLAB_RPC_URL": "http://127.0.0.1/a-secret", "REVERS_RPC_URL": None} | variables
    result = CliRunner().invoke(app, ["mcp", "guard"], env=env)
    assert (result.exit_code, result.stdout) == (2, "")
    assert expected in result.stderr
    assert "a-secret" not in result.stderr
