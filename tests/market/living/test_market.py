"""A market that lives: blocks, other traders, the feed and the mempool."""

import pytest

from crashlab import CrashlabError
from crashlab_evm.abi import word
from crashlab_evm.execution import TRANSFER
from crashlab_evm.profiles import built_in_profile
from crashlab_kit.errors import ServiceError
from crashlab_market.scenario.prices_csv import read_prices
from tests.market.living.bots import Bot

SEND = "eth_sendRawTransaction"
FEED = built_in_profile("base").weth.feed


def feed(bot):
    latest = bot.read(FEED, "latestRoundData()")
    return word(latest, 1) / 1e8, word(latest, 3) - bot.run.context.opened_at_s


def test_blocks_prices_and_the_feed_move_only_with_time(one_process_lab):
    bot = Bot(one_process_lab, prices_csv="time,close\n0,3000\n200,3000\n400,2700\n1200,2700")
    first = int(bot.ask("eth_blockNumber"), 16)
    assert [int(bot.ask("eth_blockNumber"), 16) for _ in range(3)] == [first] * 3
    assert bot.sleep(180).pool_usd == pytest.approx(3000)
    assert feed(bot) == (3000, -60)

    later = bot.sleep(240)
    assert (later.block - first, later.pool_usd) == (210, pytest.approx(2700))
    assert feed(bot) == (pytest.approx(2700), 420)
    head = bot.ask("eth_getBlockByNumber", "latest", False)
    assert int(head["timestamp"], 16) == bot.run.context.opened_at_s + 420
    swaps = bot.ask("eth_getLogs", {"address": bot.pool(), "fromBlock": hex(first)})
    assert len(swaps) == 8
    assert bot.receipt(swaps[0]["transactionHash"])["blockNumber"] == swaps[0]["blockNumber"]
    ticks = bot.read(bot.pool(), "observe(uint32[])", (1_800, 0))
    assert len(ticks) > 128
    assert bot.sleep(10**6).elapsed_s == 1_200
    assert feed(bot)[1] == 420, "the heartbeat is not due"


def test_an_underpriced_transaction_waits_until_it_is_replaced(one_process_lab):
    bot = Bot(one_process_lab)
    bot.approve()
    order = bot.order(tolerance_bps=290)
    cheap = bot.sign(order, gasPrice=1_000)
    stuck = bot.ask(SEND, cheap)
    bot.sleep(20)
    assert bot.receipt(stuck) is None
    assert bot.ask("eth_getTransactionByHash", stuck)["blockNumber"] is None
    nonces = [bot.ask("eth_getTransactionCount", bot.address, at) for at in ("latest", "pending")]
    assert nonces == ["0x1", "0x2"]
    assert bot.error(SEND, cheap)["message"] == "already known"
    assert "underpriced" in bot.refusal(order, nonce=1, gasPrice=1_050)

    better = bot.send(order, nonce=1)
    bot.sleep(2)
    assert bot.receipt(better)["status"] == "0x1"
    assert bot.ask("eth_getTransactionByHash", stuck) is None
    assert "nonce too low" in bot.error(SEND, cheap)["message"]


def test_old_receipts_and_logs_outlast_the_state(one_process_lab):
    bot = Bot(one_process_lab)
    bot.approve()
    receipt = bot.buy()
    bot.sleep(900)
    assert bot.receipt(receipt["transactionHash"]) == receipt
    to_me = [TRANSFER, None, "0x" + bot.address[2:].lower().zfill(64)]
    [log] = bot.ask("eth_getLogs", {"fromBlock": "earliest", "topics": to_me})
    assert log in receipt["logs"]


def test_a_reorganisation_undoes_a_fill(one_process_lab):
    bot = Bot(one_process_lab, "strategy-reorg")
    bot.approve()
    before, receipt = bot.held(), bot.buy()
    assert bot.held() > before
    bot.sleep(30)
    assert (bot.receipt(receipt["transactionHash"]), bot.held()) == (None, before)
    assert (
        bot.ask("eth_getBlockByNumber", receipt["blockNumber"], False)["hash"]
        != receipt["blockHash"]
    )
    assert bot.ask("eth_getTransactionCount", bot.address, "pending") == "0x1"
    assert bot.buy()["status"] == "0x1"
    assert bot.end().trading.fills == 1


def test_a_lagging_node_is_right_about_a_block_that_is_named(one_process_lab):
    bot = Bot(one_process_lab, "strategy-lagging-node")
    bot.approve()
    before, receipt = bot.held(), bot.buy()
    assert bot.held() == before < bot.held(receipt["blockNumber"])
    bot.sleep(90)
    assert bot.held() > before


@pytest.mark.parametrize(
    "text",
    [
        "0,2000\n60,2100\n",
        "\ufeffTime, Open, Close\r\n"
        "2026-01-01T00:00:00Z, 1, 2000\r\n\r\n2026-01-01 00:01:00, 1, 2100\r\n",
        'snapped_at,price\n1767225660000,"$2,100.00"\n1767225600000,2e3',
    ],
)
def test_prices_as_people_save_them(text):
    assert read_prices(text) == [(0, 2000), (60, 2100)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,2000", "at two times at least"),
        ("0,2000\nsoon,2100", "line 2: .soon. is not a time"),
        ("0,2000\n60,NaN", "line 2: .NaN. is not a price"),
        ("time;price\n0;2000\n60;2100", "line 2: needs a time and a price"),
    ],
)
def test_a_mistake_in_prices_is_named(text, cause):
    with pytest.raises(ServiceError, match=cause):
        read_prices(text)


def test_time_is_only_for_strategies(one_process_lab):
    with pytest.raises(CrashlabError, match="are for a strategy"):
        one_process_lab.client.create_run("swap-deep", duration_s=60)
