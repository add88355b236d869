"""A failed read is never an answer, whichever read it is and however it fails."""

import itertools
import traceback

import httpx
import pytest
from web3 import HTTPProvider, Web3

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


def guard_at(url, **options):
    provider = HTTPProvider(f"{url}/a-secret", exception_retry_configuration=None)
    return create_guard(Web3(provider), **options)


@pytest.mark.parametrize("failure", FAILURES)
def test_any_one_failed_request_raises(chain, failure):
    node = FlakyNode(chain, FAILURES[failure])
    with json_server(node) as url:
        guard = guard_at(url, wallet=chain.wallet)
        for ask in (
            lambda: guard.check_identity(GME).genuine,
            lambda: guard.pre_trade(GME, chain.pool(GME), 100, "buy").allow,
        ):
            for nth in itertools.count(1):
                node.requests, node.fails = 0, lambda _, nth=nth: node.requests == nth
                try:
                    answer = ask()
                except ReadError as error:
                    assert "a-secret" not in "".join(traceback.format_exception(error))
                else:
                    assert answer
                    assert 3 <= node.requests < nth, "It answered over a failure."
                    break


def test_a_chain_without_the_factory_calls_no_token_fake(chain):
    with pytest.raises(ReadError, match="right chain"):
        create_guard(chain.web3, chain.wallet).check_identity(GME)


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
