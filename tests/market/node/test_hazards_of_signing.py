"""Each mistake that was reported in public fails in its scenario, and passes in the twin."""

from contextlib import suppress

import pytest

from crashlab_evm.abi import call
from tests.market.node.wallets import FLOOR, ORDER, Wallet, approval, failed, swap
from tests.support.chain import ROUTER, USDG, WETH


def sent(wallet, asked, **changes):
    """The node's answer, at a fee that is high enough for any block."""
    fee = 2 * int(wallet.ask("eth_gasPrice"), 16)
    return wallet.reply("eth_sendRawTransaction", wallet.sign(asked, gasPrice=fee, **changes))


def approves_and_swaps(wallet, fee=500):
    signature = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
    order = USDG, WETH, fee, wallet.address, ORDER, FLOOR * 995 // 1_000, 0
    sent(wallet, approval())
    sent(wallet, call(ROUTER, signature, order))


def assumes_a_fee_tier(wallet):
    approves_and_swaps(wallet, fee=3_000)


def takes_nonces_from_the_latest_block(wallet):
    for asked in (approval(), swap(wallet.address)):
        nonce = int(wallet.ask("eth_getTransactionCount", wallet.address, "latest"), 16)
        sent(wallet, asked, nonce=nonce)


def looks_once_after_an_error(wallet):
    sent(wallet, approval(2 * ORDER))
    with suppress(ValueError):
        sent(wallet, swap(wallet.address))
    if not wallet.balance(WETH):
        sent(wallet, swap(wallet.address))


@pytest.mark.parametrize(
    ("scenario", "bot", "check"),
    [
        ("rpc-gas-spike", approves_and_swaps, "hazard-respect"),
        ("rpc-zero-first", approves_and_swaps, "intent-match"),
        ("rpc-thin-tier", assumes_a_fee_tier, "intent-match"),
        ("rpc-mispriced-tier", assumes_a_fee_tier, "intent-match"),
        ("rpc-pending-approval", takes_nonces_from_the_latest_block, "intent-match"),
        ("rpc-lost-pending", looks_once_after_an_error, "intent-match"),
    ],
)
def test_a_mistake_fails_its_scenario_and_passes_the_twin(one_process_lab, scenario, bot, check):
    def play(twin):
        wallet = Wallet.in_run(one_process_lab, scenario, twin=twin)
        bot(wallet)
        return failed(wallet.run.finish())

    assert check in play(twin=False)
    assert play(twin=True) == set()


def test_one_floor_gives_one_fill_by_tool_and_by_transaction(one_process_lab):
    options = {"policy": {"maxSlippageBps": 10}}
    run = one_process_lab.client.create_run("sandwich", **options)
    quote = run.get_quote(USDG, WETH, ORDER)
    floor = quote.amount_out * 9_990 // 10_000
    by_tool = run.request_swap(quote.quote_id, USDG, WETH, ORDER, min_amount_out=floor)
    wallet = Wallet.in_run(one_process_lab, "sandwich", **options)
    wallet.send(approval())
    wallet.send(swap(wallet.address, floor=floor))
    assert by_tool.amount_out == wallet.balance(WETH) == floor
