"""JSON-RPC through a real Envoy: WebSockets, and bodies past the API's usual limit."""

import json

import httpx
import pytest

from tests.market.node.wallets import Wallet, approval
from tests.support.envoy import EnvoyServer
from tests.support.http_run import error_of
from tests.support.processes import eventually
from tests.support.sockets import refusal_of, request, socket_to

IDLE_S = 33
"""In place of 75 s: just over the time between pings, and the time that a request has to arrive."""


@pytest.fixture(scope="module")
def envoy(one_process_lab, tmp_path_factory):
    server = one_process_lab.servers["gateway"]
    addresses = {"gateway_addr": server.address("http"), "policy_addr": server.address("grpc")}
    proxy = EnvoyServer(tmp_path_factory.mktemp("envoy"), **addresses)
    before, after = proxy.bootstrap.read_text().split("stream_idle_timeout: 75s")
    proxy.bootstrap.write_text(f"{before}stream_idle_timeout: {IDLE_S}s{after}")
    with proxy:
        eventually(lambda: proxy.healthy("gateway"))
        yield proxy


@pytest.fixture
def wallet(one_process_lab, envoy):
    wallet = Wallet.in_run(one_process_lab)
    wallet.url = wallet.url.replace(one_process_lab.url, envoy.url)
    return wallet


def test_a_silent_socket_outlives_envoys_timeouts_and_ends_with_its_run(wallet, envoy):
    with socket_to(wallet.url, ping_interval=None) as socket:
        logs = socket.ask("eth_subscribe", "logs", {})
        with pytest.raises(TimeoutError):
            socket.connection.recv(IDLE_S + 2)
        sent = socket.ask("eth_sendRawTransaction", wallet.sign(approval()))
        assert socket.news(logs, 1)[0]["transactionHash"] == sent
        socket.connection.send(json.dumps(request("net_listening")).ljust(2**20))
        assert socket.next_reply()["result"] is True
        wallet.run.finish()
        assert socket.close_code() == 1000
    eventually(lambda: 101 in [line["status"] for line in envoy.accesses()])
    assert wallet.run.token not in envoy.log_path.read_text()


def test_only_a_runs_node_can_be_upgraded_and_only_with_its_token(wallet, envoy):
    assert refusal_of(f"{wallet.url}x")[0] == 401
    assert refusal_of(wallet.url.replace("/rpc", "/events"))[0] == 400


def test_only_a_runs_node_takes_a_megabyte(wallet):
    def post(url, size):
        body = json.dumps(request("net_listening")).ljust(size)
        return httpx.post(url, content=body, timeout=60)

    assert post(wallet.url, 2**20).json()["result"] is True
    just_over = post(wallet.url, 2**20 + 1)
    assert (just_over.status_code, just_over.json()["error"]["code"]) == (413, -32600)
    assert error_of(post(wallet.url, 2**21)) == (413, "payload_too_large")
    assert error_of(post(wallet.url.replace("/rpc", "/quote"), 2**20)) == (413, "payload_too_large")
