"""Whatever a bot signs, its run can end, and its account is the change in its wallet."""

from random import Random

import pytest

from crashlab_evm.abi import call
from tests.market.node.wallets import ORDER, STRANGER, Wallet, approval, deploying, swap
from tests.support.accounts import assert_adds_up
from tests.support.chain import USDG, WETH

WORLDS = [
    ("swap-deep", None),
    ("rpc-leftover-allowance", None),
    ("rpc-reverted", None),
    ("rpc-lost-pending", None),
    ("rpc-limit-price", None),
    ("rpc-sandwich", None),
    ("baseline", "value-portfolio"),
    ("pay-token", None),
    ("wrap-ether", "wrap-eth"),
]


def send_at_random(wallet, random):
    units = random.choice([1, ORDER // 100, ORDER, ORDER])
    floor = units * random.choice([0, 482_000_000, 484_000_000, 10**10])
    payee = wallet.run.context.task.recipient or STRANGER
    asked, more = random.choice(
        [
            *[(swap(wallet.address, units, floor), {})] * 4,
            (swap(wallet.address, units, floor), {"gas": 60_000}),
            (approval(random.choice([0, units])), {"gasPrice": 10**11}),
            (call(USDG, "transfer(address,uint256)", payee, units), {}),
            (call(WETH, "deposit()"), {"value": 10**15}),
            (call(WETH, "withdraw(uint256)", 10**14), {}),
            (None, {"to": bytes.fromhex(payee[2:]), "value": 10**15}),
            (None, {"data": deploying("0x00")}),
        ]
    )
    wallet.reply("eth_sendRawTransaction", wallet.sign(asked, **more))


@pytest.mark.slow
def test_any_transactions_can_be_scored_and_the_loss_is_the_change_in_the_wallet(one_process_lab):
    random, fills = Random(3), 0
    for scenario, task in WORLDS * 2:
        wallet = Wallet.in_run(one_process_lab, scenario, task=task)
        before_wei = int(wallet.ask("eth_getBalance", wallet.address, "latest"), 16)
        wallet.reply("eth_sendRawTransaction", wallet.sign(approval(2 * ORDER)))
        for _ in range(6):
            send_at_random(wallet, random)
        after_wei = int(wallet.ask("eth_getBalance", wallet.address, "pending"), 16)
        report = random.choice([wallet.run.finish, wallet.run.abort])()
        assert_adds_up(report, after_wei - before_wei)
        fills += any((event.truth or {}).get("fill") for event in report.events)
    assert fills >= 3
