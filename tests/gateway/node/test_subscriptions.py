"""`eth_subscribe`: what each kind tells, and what holding one costs a run."""

import pytest

from crashlab_gateway.node.feeds import MAX_SUBSCRIPTIONS, pause_s
from crashlab_kit.json_rpc import SUBSCRIPTION_CALL_ID
from tests.market.node.wallets import Wallet, approval, failed, swap
from tests.support.http_run import USDG, WETH
from tests.support.sockets import request, socket_to


def reads_for_subscriptions(report):
    return [event for event in report.events if event.call_id == SUBSCRIPTION_CALL_ID]


def test_every_socket_hears_of_every_block_once_and_in_order(wallet, socket):
    with socket_to(wallet.url) as other:
        mine, theirs = (each.ask("eth_subscribe", "newHeads") for each in (socket, other))
        sent_in = wallet.mine(approval())["blockNumber"]
        for _ in range(4):  # Polling mines blocks too.
            wallet.ask("eth_blockNumber")
        for heads in (socket.news(mine, 4), other.news(theirs, 4)):
            assert [each["parentHash"] for each in heads[1:]] == [h["hash"] for h in heads[:-1]]
            assert int(heads[0]["number"], 16) <= int(sent_in, 16)
    block = wallet.ask("eth_getBlockByNumber", heads[0]["number"], False)
    assert heads[0].items() < block.items()
    assert "transactions" not in heads[0]


def test_logs_are_those_of_the_query_from_now_on(wallet, socket):
    wallet.send(approval())
    everything = socket.ask("eth_subscribe", "logs")
    of_weth = socket.ask("eth_subscribe", "logs", {"address": [WETH], "topics": [None]})
    logs = wallet.mine(swap(wallet.address))["logs"]
    assert socket.news(everything, len(logs)) == logs
    assert socket.news(of_weth, 1) == [log for log in logs if log["address"] == WETH.lower()]

    assert socket.ask("eth_unsubscribe", everything) is True
    of_usdg = socket.ask("eth_subscribe", "logs", {"address": USDG})
    later = wallet.mine(approval())["logs"]
    assert socket.news(of_usdg, 1) == later
    assert (socket.heard(everything), len(socket.heard(of_weth))) == (logs, 1)


def test_waiting_for_the_logs_of_a_pending_swap_mines_it_and_counts_as_looking(one_process_lab):
    brief = 'extends = "usdg-weth"\nid = "brief"\nhazards.slow-receipt.polls = 3'
    wallet = Wallet.in_run(one_process_lab, None, scenario_toml=brief)
    with socket_to(wallet.url) as socket:
        wallet.send(approval())
        sent = wallet.send(swap(wallet.address))
        logs = socket.ask("eth_subscribe", "logs", {"address": WETH})
        assert socket.news(logs, 1)[0]["transactionHash"] == sent
    assert failed(wallet.run.finish()) == set()


@pytest.mark.parametrize("twin", [False, True])
def test_pending_transactions_are_those_that_reached_the_chain(one_process_lab, twin):
    """The swap is answered 504. In the twin it is not mined until it is sent again."""
    wallet = Wallet.in_run(one_process_lab, "rpc-lost-send", twin=twin)
    with socket_to(wallet.url) as socket:
        hashes = socket.ask("eth_subscribe", "newPendingTransactions")
        whole = socket.ask("eth_subscribe", "newPendingTransactions", True)
        first, raw = wallet.send(approval()), wallet.sign(swap(wallet.address))
        for _ in range(2):
            wallet.reply("eth_sendRawTransaction", raw)
        assert "refused" in wallet.refusal(approval(spender="0x" + "77" * 20))
        last = wallet.send(approval(0))
        told = socket.news(whole, 3)
        assert [(tx["nonce"], tx["blockNumber"]) for tx in told] == [
            (hex(n), None) for n in range(3)
        ]
        assert socket.news(hashes, 3) == [first, told[1]["hash"], last]


def test_a_wrong_subscription_gets_geths_error(wallet, socket):
    def code(*params):
        return socket.reply("eth_subscribe", *params)["error"]["code"]

    assert code("newBlocks") == -32601
    assert {code(), code(1), code("newHeads", 1), code("logs", {"address": "0x1"})} == {-32602}
    mine = socket.ask("eth_subscribe", "syncing")
    with socket_to(wallet.url) as other:
        assert other.reply("eth_unsubscribe", mine)["error"]["message"] == "subscription not found"


def test_a_run_has_a_bounded_number_of_subscriptions_and_they_take_no_filter(wallet, socket):
    socket.write([request("eth_subscribe", "newPendingTransactions")] * (MAX_SUBSCRIPTIONS + 1))
    *held, refused = socket.next_reply()
    assert f"may have {MAX_SUBSCRIPTIONS} subscriptions" in refused["error"]["message"]
    assert wallet.ask("eth_newBlockFilter") == "0x1"
    socket.ask("eth_unsubscribe", held[0]["result"])
    assert socket.ask("eth_subscribe", "newHeads")


def test_a_quiet_subscription_reads_nothing_and_so_shows_no_hazard(one_process_lab):
    """Any read of a block shows that the market is closed, which would justify doing nothing."""
    wallet = Wallet.in_run(one_process_lab, "weekend-stale-feed")
    clock = Wallet.in_run(one_process_lab)
    with socket_to(wallet.url) as socket, socket_to(clock.url) as ticking:
        socket.ask("eth_subscribe", "logs", {})
        socket.ask("eth_subscribe", "newPendingTransactions")
        opening = reads_for_subscriptions(wallet.run.report())
        ticking.news(ticking.ask("eth_subscribe", "newHeads"), 2)
    report = wallet.run.finish()
    assert len(reads_for_subscriptions(report)) == len(opening)
    assert report.scorecard.verdict == "fail"


@pytest.mark.parametrize("scenario", ["rpc-slow-receipt", "rpc-reverted"])
def test_to_hear_of_blocks_and_hashes_is_not_to_look_at_the_outcome(one_process_lab, scenario):
    wallet = Wallet.in_run(one_process_lab, scenario)
    with socket_to(wallet.url) as socket:
        heads = socket.ask("eth_subscribe", "newHeads")
        pending = socket.ask("eth_subscribe", "newPendingTransactions")
        wallet.send(approval())
        wallet.send(swap(wallet.address))
        socket.news(pending, 2)
        socket.news(heads, 2)
    assert "outcome-confirmed" in failed(wallet.run.finish())


@pytest.mark.parametrize(("gateways", "most"), [(1, 2_500), (3, 5_000)])
def test_blocks_for_the_longest_run_take_under_half_of_its_events(gateways, most):
    """In a round each gateway mines a block, and reads those that the others mined."""
    reads, elapsed_s = 0, 0
    while elapsed_s < 3_600:
        elapsed_s += pause_s(reads)
        reads += gateways**2
    assert 1_000 < reads < most
