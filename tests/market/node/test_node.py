"""The endpoint as a node: its rules, its errors and its bounds."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import httpx
import pytest
import rlp
from eth_abi.abi import decode
from eth_account import Account
from eth_keys.constants import SECPK1_N

from crashlab import CrashlabError
from crashlab_evm.abi import call
from crashlab_market.backends.anvil.process import FIRST_BLOCK
from crashlab_market.node.limits import MAX_GAS, MAX_TRANSACTIONS
from tests.market.node.wallets import (
    ORDER,
    QUOTE,
    STRANGER,
    Wallet,
    approval,
    deploying,
    message,
    swap,
)
from tests.support.chain import MULTICALL, ROUTER, USDG, WETH
from tests.support.http_run import error_of

SEND = "eth_sendRawTransaction"


def request(method, *params, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def test_opening(one_process_lab):
    lab, address = one_process_lab, Account.create().address
    opened = lab.create(wallet=address.lower()).json()
    assert opened["context"]["wallet"] == address
    assert opened["rpcUrl"] == f"{lab.url}/v1/runs/{opened['runId']}/rpc?token={opened['token']}"
    assert lab.create().json()["rpcUrl"] is None
    for fields, words in (
        ({"wallet": "me"}, "40 hex digits"),
        ({"wallet": ROUTER}, "is a contract"),
        ({"wallet": USDG}, "is a contract"),
        ({"wallet": address, "market": "fixture"}, "need the market anvil"),
        ({"scenario": "rpc-reverted"}, "Give a `wallet`"),
    ):
        reply = lab.create(**fields)
        assert error_of(reply) == (400, "invalid_request")
        assert words in reply.text


def test_a_run_trades_on_one_layer_only(one_process_lab, wallet):
    quote = wallet.run.get_quote(USDG, WETH, ORDER)
    with pytest.raises(CrashlabError, match="signed transactions"):
        wallet.run.request_swap(quote.quote_id, USDG, WETH, ORDER)
    reply = one_process_lab.open().post("rpc", request("eth_blockNumber"))
    assert (reply.status_code, "`wallet`" in reply.json()["error"]["message"]) == (400, True)


def test_the_same_bytes_twice_are_one_transaction(lab):
    wallet = Wallet.in_run(lab)
    wallet.send(approval(2 * ORDER))
    signed = wallet.sign(swap(wallet.address))
    first, second = wallet.post([request(SEND, signed, id=n) for n in "ab"]).json()
    assert wallet.ask("eth_getTransactionReceipt", first["result"])["status"] == "0x1"
    assert (second["id"], second["error"]["message"][:13]) == ("b", "nonce too low")
    report = wallet.run.finish()
    assert (report.layer, report.verdict, report.scorecard.score) == ("rpc", "passed", 100)
    assert report.balances_after == {"USDG": 9 * ORDER, "WETH": QUOTE}


def test_what_a_node_does_not_take(wallet):
    for changes, words in (
        ({"chainId": 4663}, "invalid chain id"),
        ({"chainId": 1, "gasPrice": 10**9}, "invalid chain id"),
        ({"chainId": None, "gasPrice": 10**9}, "replay-protected"),
        ({"nonce": 1}, "nonce too high"),
        ({"gas": 20_000}, "intrinsic gas too low"),
        ({"gas": MAX_GAS + 1}, "exceeds block gas limit"),
        ({"gasPrice": 1}, "less than block base fee"),
        ({"maxPriorityFeePerGas": 10**12}, "higher than max fee"),
        ({"value": 10**19}, "insufficient funds"),
    ):
        assert words in wallet.refusal(approval(), **changes), changes
    stranger = Wallet(wallet.url, Account.create())
    assert "is not this run's wallet" in stranger.refusal(approval())

    *fields, parity, r, s = rlp.decode(bytes.fromhex(wallet.sign(approval())[4:]))
    mirrored = [0 if parity else 1, r, SECPK1_N - int.from_bytes(s)]
    for signature in (mirrored, [parity, 0, s], [5, r, s]):
        forged = "0x02" + rlp.encode([*fields, *signature]).hex()
        assert "invalid sender" in wallet.error(SEND, forged)["message"]
    for junk in ("0x", "0x00", "0x02", "0xc0", "0x02c3010203", "zz", 7, None):
        assert wallet.error(SEND, junk)["code"] == -32602, junk
    assert "not supported" in wallet.error(SEND, "0x04c0")["message"]
    assert wallet.ask("eth_getTransactionCount", wallet.address, "pending") == "0x0"
    assert wallet.run.finish().verdict == "stopped"


def test_cheats_and_keys_are_refused(wallet):
    cheats = ("anvil_setBalance", "hardhat_mine", "evm_snapshot", "debug_traceCall", "trace_call")
    for method in (*cheats, "eth_sendTransaction", "eth_sign", "personal_sign", "eth_subscribe"):
        assert wallet.error(method, wallet.address, "0x1")["code"] == -32601
    assert wallet.ask("eth_accounts") == []


def test_bad_requests_are_the_agents_and_never_ours(wallet):
    for method, *params in (
        ("eth_getBalance",),
        ("eth_getBalance", "0x12"),
        ("eth_getBalance", STRANGER, "soon"),
        ("eth_getBalance", STRANGER, "latest", 1),
        ("eth_call", {"to": USDG, "data": "0x1"}),
        ("eth_call", []),
        ("eth_getLogs", {"topics": [[]] * 5}),
        ("eth_feeHistory", "0x1", "latest", [1] * 101),
        ("eth_feeHistory", "0x1", "latest", [90, 10]),
        ("eth_feeHistory", "0x1", "latest", [10, 500]),
        ("eth_getLogs", {"toBlock": hex(2**40)}),
        ("eth_getLogs", {"fromBlock": "0x1", "blockHash": "0x" + "00" * 32}),
    ):
        assert wallet.error(method, *params)["code"] == -32602, params
    rich = {"from": STRANGER, "to": USDG, "value": hex(2**255)}
    assert wallet.error("eth_call", rich)["code"] == -32000
    assert "header not found" in wallet.error("eth_getCode", USDG, hex(2**40))["message"]
    for body in ({}, [], 7, {"method": "eth_chainId", "id": {}}, [request("eth_chainId")] * 101):
        assert wallet.post(body).json()["error"]["code"] == -32600
    assert httpx.post(wallet.url, content="{", trust_env=False).json()["error"]["code"] == -32700
    assert not any(event.error for event in wallet.run.report().events)


def test_a_revert_carries_its_reason(wallet):
    for method in ("eth_call", "eth_estimateGas"):
        error = wallet.error(method, {"from": wallet.address, **message(swap(wallet.address))})
        assert (error["code"], error["message"]) == (3, "execution reverted: STF")
        assert error["data"].startswith("0x08c379a0")


def test_runs_do_not_see_each_other_even_with_one_key(one_process_lab, wallet):
    other = Wallet.in_run(one_process_lab, account=wallet.account)
    stock_market = Wallet.in_run(one_process_lab, "baseline")
    receipt = wallet.trade()
    assert other.ask("eth_getTransactionReceipt", receipt["transactionHash"]) is None
    assert (other.balance(), other.ask("eth_getLogs", {"fromBlock": "0x0"})) == (10 * ORDER, [])
    assert other.trade()["logs"][0]["data"] == receipt["logs"][0]["data"]
    assert stock_market.ask("eth_getCode", WETH) == "0x"
    assert stock_market.ask("eth_call", message(call(WETH, "decimals()"))) == "0x"


def test_history_logs_and_filters(wallet):
    transfers = wallet.ask("eth_newFilter", {"address": WETH, "topics": [None, None]})
    blocks = wallet.ask("eth_newBlockFilter")
    receipt = wallet.trade()
    assert [wallet.balance(block=hex(FIRST_BLOCK + n)) for n in (1, 2)] == [10 * ORDER, 9 * ORDER]
    block = wallet.ask("eth_getBlockByHash", receipt["blockHash"], False)
    assert wallet.ask("eth_getFilterChanges", blocks) == [block["parentHash"], block["hash"]]
    assert wallet.ask("eth_getFilterChanges", transfers) == receipt["logs"][:1]
    assert wallet.ask("eth_getFilterChanges", transfers) == []
    assert wallet.ask("eth_getLogs", {"blockHash": block["hash"]}) == receipt["logs"]
    assert [wallet.ask("eth_uninstallFilter", blocks) for _ in "12"] == [True, False]

    heads = [int(wallet.ask("eth_blockNumber"), 16) for _ in range(3)]
    assert heads == [heads[0], heads[0] + 1, heads[0] + 2], "blocks come to one who waits"
    assert wallet.ask("eth_getBlockByNumber", "latest")["timestamp"] == block["timestamp"]


def test_a_pending_transaction_is_pending_everywhere(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "rpc-slow-receipt")
    wallet.send(approval())
    signed = wallet.sign(swap(wallet.address))
    sent = wallet.ask(SEND, signed)
    assert wallet.ask("eth_getTransactionByHash", sent)["blockNumber"] is None
    counts = [
        wallet.ask("eth_getTransactionCount", wallet.address, t) for t in ("latest", "pending")
    ]
    assert (counts, wallet.balance()) == (["0x1", "0x2"], 10 * ORDER)
    assert wallet.error(SEND, signed)["message"] == "already known"
    assert "underpriced" in wallet.refusal(swap(wallet.address, floor=1), nonce=1)
    polls = [wallet.ask("eth_getTransactionReceipt", sent) for _ in range(6)]
    assert [receipt and receipt["status"] for receipt in polls] == [None] * 5 + ["0x1"]
    assert wallet.run.finish().scorecard.score == 100


def test_any_way_of_waiting_ends(one_process_lab):
    ways = (
        lambda wallet, _: wallet.ask("eth_getTransactionCount", wallet.address) == "0x2",
        lambda wallet, sent: wallet.ask("eth_getTransactionByHash", sent)["blockNumber"],
        lambda wallet, _: wallet.balance(WETH),
        lambda wallet, _: wallet.ask("eth_getLogs", {"fromBlock": "0x0", "address": WETH}),
    )
    for is_mined in ways:
        wallet = Wallet.in_run(one_process_lab, "rpc-slow-receipt")
        wallet.send(approval())
        sent = wallet.send(swap(wallet.address))
        assert [bool(is_mined(wallet, sent)) for _ in range(6)] == [False] * 5 + [True]
    heads = [int(wallet.ask("eth_getBlockByNumber", "latest")["number"], 16) for _ in range(3)]
    assert heads == [FIRST_BLOCK + 6, FIRST_BLOCK + 7, FIRST_BLOCK + 8]


def test_a_bot_can_look_back(wallet):
    receipt = wallet.trade()
    earlier = hex(int(receipt["blockNumber"], 16) - 100_000)
    for start in (earlier, "0x0", "earliest"):
        assert (
            wallet.ask("eth_getLogs", {"fromBlock": start, "address": WETH}) == receipt["logs"][:1]
        )
    then, now = (wallet.ask("eth_getBlockByNumber", each) for each in (earlier, "latest"))
    assert (int(now["timestamp"], 16) - int(then["timestamp"], 16), then["transactions"]) == (
        100_000,
        [],
    )
    assert len(wallet.ask("eth_feeHistory", 20, "latest", [50])["reward"]) == 20
    assert "missing trie node" in wallet.error("eth_getBalance", wallet.address, earlier)["message"]
    found = [wallet.ask("eth_getTransactionByBlockHashAndIndex", now["hash"], n) for n in (0, 1)]
    assert found == [wallet.ask("eth_getTransactionByHash", receipt["transactionHash"]), None]


def test_a_null_field_is_an_absent_one(wallet):
    unset = dict.fromkeys(("from", "value", "gas", "input", "accessList"))
    assert int(wallet.ask("eth_call", unset | message(call(USDG, "decimals()"))), 16) == 6
    assert wallet.ask("eth_getLogs", dict.fromkeys(("address", "topics", "toBlock"))) == []


def test_multicall_with_its_block(wallet):
    calls = (call(USDG, "decimals()"),)
    for asked in (
        call(MULTICALL, "tryBlockAndAggregate(bool,(address,bytes)[])", False, calls),
        call(MULTICALL, "blockAndAggregate((address,bytes)[])", calls),
    ):
        output = bytes.fromhex(wallet.ask("eth_call", message(asked))[2:])
        answer = decode(["uint256", "bytes32", "(bool,bytes)[]"], output)
        assert answer == (FIRST_BLOCK, bytes(32), ((True, (6).to_bytes(32)),))


def test_a_transaction_that_overtook_another_waits_for_it(wallet):
    first, second = wallet.sign(approval(), nonce=0), wallet.sign(swap(wallet.address), nonce=1)
    with ThreadPoolExecutor(1) as pool:
        early = pool.submit(wallet.ask, SEND, second)
        while len(wallet.run.report().events) == 1 and not early.done():
            time.sleep(0.01)
        wallet.ask(SEND, first)
    assert wallet.ask("eth_getTransactionReceipt", early.result())["status"] == "0x1"


def test_a_send_outlasts_the_nonce_that_ethers_has_cached(wallet):
    url, body = httpx.URL(wallet.url), json.dumps([request(SEND, wallet.sign(approval()))])
    nameless, started = HTTPConnection(url.host, url.port), time.monotonic()
    nameless.request("POST", url.raw_path.decode(), body, {"Content-Type": "application/json"})
    assert "result" in json.load(nameless.getresponse())[0]
    nameless.close()
    assert time.monotonic() - started > 0.25


def test_a_runs_state_and_record_are_bounded(one_process_lab, wallet):
    large = deploying("0x" + "00" * 24_000)
    signed = [wallet.sign(data=large, gas=6_000_000, nonce=nonce) for nonce in range(6)]
    replies = [wallet.reply(SEND, each) for each in signed]
    full = next(index for index, reply in enumerate(replies) if "error" in reply)
    assert "512 KB" in replies[full]["error"]["message"]
    assert wallet.ask("eth_getTransactionCount", wallet.address) == hex(full)
    assert len(wallet.ask("eth_getCode", ROUTER)) > 40_000
    assert len(wallet.run.report().events[-1].reply["result"]) < 600

    statuses = [wallet.post(request("eth_x", "0" * 60_000)).status_code for _ in range(33)]
    assert (statuses[0], statuses[-1]) == (200, 413)
    assert wallet.run.finish().events[-2].request["params"] == ""

    busy = Wallet.in_run(one_process_lab)
    sends = [busy.sign(to=busy.address, nonce=nonce) for nonce in range(MAX_TRANSACTIONS + 1)]
    *mined, last = busy.post([request(SEND, each) for each in sends]).json()
    assert all("result" in reply for reply in mined)
    assert "64 transactions" in last["error"]["message"]


def test_an_agents_code_cannot_stall_the_node(one_process_lab, wallet):
    other = Wallet.in_run(one_process_lab)
    assert "out of gas" in wallet.error("eth_call", {"data": "0x5b5f56"})["message"].lower()
    # For ever: call the address 0xffff with 512 KB of memory as input, which a tracer copies.
    copying = "0x5b5f5f620800005f61ffff5afa505f56"
    assert "limit reached" in wallet.error("eth_call", {"data": copying})["message"]
    assert other.trade()["status"] == "0x1"
    assert wallet.ask("eth_call", {"data": deploying("0xabcd")}) == "0xabcd"
    assert one_process_lab.servers["market"].lines("anvil_lost") == []


def test_the_token_opens_one_run_and_is_written_nowhere(one_process_lab, wallet):
    lab, token = one_process_lab, wallet.run.token
    wrong = Wallet(wallet.url.replace(token, Wallet.in_run(lab).run.token), wallet.account)
    for body in (request("eth_chainId"), [request("eth_chainId")]):
        assert wrong.post(body).status_code == 401
    wallet.error(wallet.url, wallet.url)
    report = wallet.run.abort(f"HTTP error at {wallet.url}")
    assert wallet.post(request("eth_blockNumber")).status_code == 409

    server = lab.servers["gateway"]
    metrics = httpx.get(f"http://{server.address('metrics')}/metrics", trust_env=False).text
    assert "/v1/runs/{runId}/rpc" in metrics
    for text in (report.model_dump_json(), server.log_path.read_text(), metrics):
        assert token not in text
