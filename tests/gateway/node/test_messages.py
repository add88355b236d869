"""JSON-RPC over HTTP: notifications, large bodies, and the send that waits for its receipt."""

import json

import pytest

from crashlab_gateway.node.sending import timeout_ms
from tests.market.node.wallets import Wallet, approval, failed, swap
from tests.support.sockets import notification, request

SYNC = "eth_sendRawTransactionSync"
NEVER_MINED = """
extends = "usdg-weth"
id = "never-mined"
hazards.slow-receipt.polls = 1000
"""


def test_a_notification_is_carried_out_and_gets_no_reply(wallet):
    reply = wallet.post(notification("eth_sendRawTransaction", wallet.sign(approval())))
    assert (reply.status_code, reply.content) == (200, b"")
    assert wallet.ask("eth_getTransactionCount", wallet.address, "latest") == "0x1"

    quiet = [notification("eth_chainId"), notification("no_such_method")]
    assert wallet.post(quiet).content == b""
    mixed = wallet.post([*quiet, request("net_listening", id=None), request("eth_accounts", id=0)])
    assert [(each["id"], each["result"]) for each in mixed.json()] == [(None, True), (0, [])]


def test_a_notification_with_a_wrong_token_still_gets_the_status(wallet):
    wallet.url += "x"
    assert wallet.post(notification("eth_chainId")).status_code == 401


def test_a_body_of_a_megabyte_is_taken_and_a_larger_one_is_called_too_large(
    wallet, one_process_lab
):
    batch = [request("eth_call", {"to": wallet.address, "data": "0x" + "00" * 5_000})] * 100
    body = json.dumps(batch).ljust(2**20)
    replies = one_process_lab.http.post(wallet.url, content=body).json()
    assert [each["result"] for each in replies] == ["0x"] * 100

    reply = one_process_lab.http.post(wallet.url, content=f"{body} ")
    assert reply.status_code == 413
    assert reply.json()["error"] == {"code": -32600, "message": "The body is over 1,024 KB."}


def test_subscribing_over_http_points_to_the_socket(wallet):
    error = wallet.error("eth_subscribe", "newHeads")
    assert error["code"] == -32601
    assert "WebSocket" in error["message"]


def test_a_synchronous_send_waits_for_a_slow_receipt_and_counts_as_looking(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "rpc-slow-receipt")
    wallet.ask(SYNC, wallet.sign(approval()))
    receipt = wallet.ask(SYNC, wallet.sign(swap(wallet.address)), None)
    assert receipt["status"] == "0x1"
    assert receipt == wallet.ask("eth_getTransactionReceipt", receipt["transactionHash"])
    assert failed(wallet.run.finish()) == set()


def test_a_synchronous_send_that_times_out_gives_the_hash_and_is_no_look(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, None, scenario_toml=NEVER_MINED)
    wallet.send(approval())
    error = wallet.error(SYNC, wallet.sign(swap(wallet.address)), 1)
    assert error["code"] == 4
    assert wallet.ask("eth_getTransactionByHash", error["data"])["blockNumber"] is None
    assert "outcome-confirmed" in failed(wallet.run.finish())


def test_a_synchronous_send_fails_as_a_plain_one_does(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "rpc-lost-send")
    raw = wallet.sign(approval())
    wallet.ask(SYNC, raw)
    assert wallet.error(SYNC, raw)["message"].startswith("nonce too low")
    assert wallet.error(SYNC)["code"] == wallet.error(SYNC, raw, 1, 2)["code"] == -32602
    assert wallet.post(request(SYNC, wallet.sign(swap(wallet.address)))).status_code == 504


@pytest.mark.parametrize(
    ("asked", "granted"),
    [(5, 5), ("0x1f4", 500), (10**9, 60_000), *((bad, 20_000) for bad in (0, -1, True, "soon"))],
)
def test_a_timeout_is_a_number_or_a_quantity_within_a_minute(asked, granted):
    assert timeout_ms(asked) == granted
