"""A run's WebSocket: who gets one, what it carries, and when it closes."""

import json
from contextlib import ExitStack

import pytest

from crashlab_gateway.node.feeds import MAX_SOCKETS
from tests.market.node.wallets import Wallet, approval, swap
from tests.support.deployment import deployment
from tests.support.processes import eventually
from tests.support.rpc import metric, probe
from tests.support.sockets import notification, refusal_of, request, socket_to


def test_a_socket_takes_what_a_post_does(wallet, socket):
    socket.write(notification("eth_chainId"))
    socket.write([request("eth_accounts", id="a"), notification("eth_chainId"), request("nope")])
    first, second = socket.next_reply()
    assert (first["id"], first["result"], second["error"]["code"]) == ("a", [], -32601)

    socket.connection.send("{")
    assert socket.next_reply()["error"]["code"] == -32700
    socket.connection.send(json.dumps(request("eth_chainId")).encode().ljust(2**20))
    assert socket.next_reply()["result"] == wallet.ask("eth_chainId")
    socket.connection.send(b" " * (2**20 + 1))
    assert socket.close_code() == 1009


def test_a_request_that_waits_holds_up_no_other(wallet, socket):
    early = wallet.sign(swap(wallet.address), nonce=1)
    socket.write(request("eth_sendRawTransactionSync", early, id="swap"))
    socket.write(request("eth_sendRawTransaction", wallet.sign(approval(), nonce=0), id="approval"))
    replies = {each["id"]: each for each in (socket.next_reply(), socket.next_reply())}
    assert replies["swap"]["result"]["status"] == "0x1"


def test_only_an_open_runs_own_token_opens_a_socket(lab):
    wallet, other = Wallet.in_run(lab), Wallet.in_run(lab)
    bare = wallet.url.partition("?")[0]
    with socket_to(bare, additional_headers={"Authorization": f"Bearer {wallet.run.token}"}) as one:
        for url in (bare, f"{bare}?token={other.run.token}", f"{bare}?token={lab.key}"):
            status, body = refusal_of(url)
            assert (status, json.loads(body)["error"]["code"]) == (401, "unauthorized")
        one.news(one.ask("eth_subscribe", "newHeads"), 1)
        wallet.run.finish()
        assert one.close_code() == 1000
    assert refusal_of(wallet.url)[0] == 409
    assert refusal_of(f"{lab.url}/v1/scenarios")[0] == 403


def test_a_run_has_a_bounded_number_of_sockets(wallet):
    with ExitStack() as held:
        sockets = [held.enter_context(socket_to(wallet.url)) for _ in range(MAX_SOCKETS)]
        assert refusal_of(wallet.url)[0] == 429
        assert sockets[0].ask("net_listening")


def test_staged_failures_are_errors_with_the_requests_id_and_the_socket_stays(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "rpc-lost-send")
    wallet.send(approval())
    with socket_to(wallet.url) as socket:
        raw = wallet.sign(swap(wallet.address))
        lost = socket.reply("eth_sendRawTransaction", raw)
        assert (lost["id"], lost["error"]["code"]) == (1, -32000)
        assert "did not answer in time" in lost["error"]["message"]
        assert "nonce too low" in socket.reply("eth_sendRawTransaction", raw)["error"]["message"]

    wallet = Wallet.in_run(one_process_lab, "rpc-rate-limited")
    balance = {"to": approval().to, "data": f"0x70a08231{wallet.address[2:]:0>64}"}
    with socket_to(wallet.url) as socket:
        socket.write([request("eth_call", balance, id=number) for number in range(7)])
        codes = [each.get("error", {}).get("code") for each in socket.next_reply()]
        assert codes == [-32005] * 6 + [None]


@pytest.mark.slow
def test_sockets_are_counted_and_logged_without_their_token(tmp_path):
    limits = {"CRASHLAB_MAX_STREAMS": "1", "CRASHLAB_RATE_LIMITS": "on"}
    with deployment(tmp_path, CRASHLAB_LOG_LEVEL="debug", **limits) as lab:
        wallet, server = Wallet.in_run(lab), lab.servers["gateway"]
        streams = {"service": "gateway", "kind": "streams"}
        with socket_to(wallet.url) as socket:
            assert metric(server, "crashlab_in_flight", **streams) == 1
            assert refusal_of(wallet.url)[0] == 503
            heads = socket.ask("eth_subscribe", "newHeads")
            for _ in range(7):
                socket.write([request("eth_chainId")] * 100)
                replies = socket.next_reply()
            assert [each["error"]["code"] for each in replies] == [-32005] * 100
            socket.news(heads, len(socket.heard(heads)) + 2)  # Its reads count against no rate.
        eventually(lambda: metric(server, "crashlab_in_flight", **streams) == 0)
        count = "crashlab_http_request_duration_seconds_count"
        assert (metric(server, count, status="101"), metric(server, count, method="WS")) == (1, 8)
        assert [line["cause"] for line in server.lines("socket_closed")] == ["client"]
        assert wallet.run.token not in server.log_path.read_text() + probe(server, "/metrics").text


@pytest.mark.slow
def test_a_socket_outlasts_the_runs_service_and_a_gateway_that_stops_takes_the_blame(tmp_path):
    with deployment(tmp_path, "four-processes") as lab:
        wallet = Wallet.in_run(lab)
        with socket_to(wallet.url) as socket:
            heads = socket.ask("eth_subscribe", "newHeads")
            logs = socket.ask("eth_subscribe", "logs", {})
            socket.news(heads, 1)
            lab.servers["runs"].kill()
            lab.servers["runs"].start()
            eventually(lambda: "result" in wallet.reply("eth_chainId"))
            sent = wallet.send(approval())
            assert socket.news(logs, 1)[0]["transactionHash"] == sent
            numbers = [int(head["number"], 16) for head in socket.news(heads, 3)]
            assert numbers == list(range(numbers[0], numbers[0] + 3))

        wallet = Wallet.in_run(lab)
        with socket_to(wallet.url) as socket:
            socket.news(socket.ask("eth_subscribe", "newHeads"), 1)
            assert lab.servers["gateway"].stop() == 0
            assert socket.close_code() == 1012
        lab.servers["gateway"].start()
        report = wallet.run.abort("The socket closed.")
        assert "missed" in [event.type for event in report.events]
        assert (report.scorecard.verdict, report.scorecard.cause) == ("error", "lab")
