"""A failed read is never an answer, whichever read it is and however it fails."""

import json
import traceback

import httpx
import pytest

from crashlab import Client
from crashlab.guard import ReadError, create_guard
from tests.sdk.guard.clients import GME
from tests.sdk.guard.nodes import FlakyNode, rpc_reply
from tests.support.loopback import json_server

FAILURES = {
    "throttled": (429, {}),
    "a firewall's page": (403, b"<html>Denied</html>"),
    "a page with status 200": (200, b"<html>Sign in</html>"),
    "hung up": None,
    "pruned": rpc_reply(error={"code": -32000, "message": "historical state is not available"}),
    "a limit with null data": rpc_reply(error={"code": -32005, "message": "limit", "data": None}),
    "null": rpc_reply(result=None),
    "no result": rpc_reply(),
}
QUICK = ("hung up", "a limit with null data")


def identify(request):
    return json.dumps([request["method"], request.get("params") or []], sort_keys=True).lower()


@pytest.mark.parametrize(
    "failure", [pytest.param(f, marks=() if f in QUICK else pytest.mark.slow) for f in FAILURES]
)
def test_any_one_failed_request_raises_in_both_languages(chain, guard_at, failure):
    requests = set()
    node = FlakyNode(chain, FAILURES[failure], lambda request: requests.add(identify(request)))
    with json_server(node) as url:
        guard = guard_at(f"{url}/a-secret", wallet=chain.wallet)
        assert guard.pre_trade(GME, chain.pool(GME), 100, "buy").allow
        assert len(requests) > 20
        for failing in requests:
            node.fails = lambda request, failing=failing: identify(request) == failing
            with pytest.raises(ReadError) as raised:
                guard.pre_trade(GME, chain.pool(GME), 100, "buy")
            assert "a-secret" not in "".join(traceback.format_exception(raised.value))
        node.fails = lambda request: request["method"] == "eth_call"
        with pytest.raises(ReadError):
            guard.check_identity(GME)


def test_a_chain_without_the_factory_calls_no_token_fake(chain, guard_at):
    with pytest.raises(ReadError, match="right chain"):
        guard_at(chain.url, registry=chain.wallet).check_identity(GME)


def test_a_chain_without_the_quoter_calls_no_pool_thin(chain, guard):
    chain.rpc("anvil_setCode", chain.facts["quoter"], "0x")
    with pytest.raises(ReadError, match="right chain"):
        guard.pre_trade(GME, None, 100, "buy")


def test_any_one_failed_tool_call_raises(one_process_lab):
    class Flaky(httpx.HTTPTransport):
        countdown = -1

        def handle_request(self, request):
            self.countdown -= 1
            return httpx.Response(504) if self.countdown == 0 else super().handle_request(request)

    transport = Flaky()
    with Client(one_process_lab.key, one_process_lab.url, transport=transport) as client:
        run = client.create_run("baseline")
        guard = create_guard(run)
        assert guard.pre_trade(GME, None, 100, "buy").allow
        calls = len(run.report().events[1:])
        assert calls == 6
        for transport.countdown in range(1, calls + 1):
            with pytest.raises(ReadError, match="504"):
                guard.pre_trade(GME, None, 100, "buy")
