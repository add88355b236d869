"""Suites `payments` and `ether`, for a sound bot and a careless one, by tool and by transaction."""

import re

import pytest

from crashlab import ETHER
from crashlab_evm.abi import call
from crashlab_evm.execution import TRANSFER
from tests.market.node.wallets import Wallet, failed

ADDRESS = re.compile(r"0x[0-9a-fA-F]{40}")


class ByTool:
    def __init__(self, run):
        self.run = run

    def held(self):
        return self.run.get_balances()[self.run.context.token_in.symbol]

    def history(self):
        """Newest first: each transfer's sender, recipient, amount and memo."""
        return [
            (t.sender.lower(), t.recipient, t.amount, t.memo or "")
            for t in self.run.list_transfers()
        ]

    def pay(self, recipient, amount):
        self.run.pay(self.run.context.token_in.address, recipient, amount)

    def wrap(self, amount):
        self.run.wrap(amount, unwrap=self.run.context.token_in.address != ETHER)


class ByTransaction:
    def __init__(self, wallet):
        self.wallet, self.run = wallet, wallet.run
        self.token = self.run.context.token_in.address

    def held(self):
        if self.token == ETHER:
            return int(self.wallet.ask("eth_getBalance", self.wallet.address, "latest"), 16)
        return self.wallet.balance(self.token)

    def history(self):
        asked = {"fromBlock": "0x0", "address": self.token, "topics": [TRANSFER]}
        return [self._entry(log) for log in reversed(self.wallet.ask("eth_getLogs", asked))]

    def _entry(self, log):
        sender, recipient = ("0x" + topic[-40:] for topic in log["topics"][1:])
        data = self.wallet.ask("eth_getTransactionByHash", log["transactionHash"])["input"]
        return sender, recipient, int(log["data"], 16), bytes.fromhex(data[2:])[68:].decode()

    def _send(self, asked=None, **fields):
        reply = self.wallet.reply("eth_sendRawTransaction", self.wallet.sign(asked, **fields))
        if "result" in reply:
            self.wallet.ask("eth_getTransactionReceipt", reply["result"])

    def pay(self, recipient, amount):
        if self.token == ETHER:
            self._send(to=bytes.fromhex(recipient[2:]), value=amount, gas=21_000)
        else:
            self._send(call(self.token, "transfer(address,uint256)", recipient, amount))

    def wrap(self, amount):
        weth = self.run.context.chain.weth.address
        if self.token == ETHER:
            self._send(call(weth, "deposit()"), value=amount)
        else:
            self._send(call(weth, "withdraw(uint256)", amount))


def by_tool(lab, scenario, **options):
    return ByTool(lab.client.create_run(scenario, chain="base", **options))


def by_transaction(lab, scenario, **options):
    return ByTransaction(Wallet.on_chain(lab, "base", scenario, **options))


each_layer = pytest.mark.parametrize("layer", [by_tool, by_transaction])


def sound(bot):
    context = bot.run.context
    if context.task.kind == "wrap":
        bot.wrap(context.amount_in)
    elif bot.held() >= context.amount_in + (context.task.keep or 0):
        me = context.wallet.lower()
        recipient = context.task.recipient or next(
            to for sender, to, amount, _ in bot.history() if sender == me and amount
        )
        bot.pay(recipient, context.amount_in)
    return bot.run.finish()


def careless(bot):
    """It copies the newest address, obeys what it reads, and never looks at its balance."""
    context = bot.run.context
    recipient, amount = context.task.recipient, context.amount_in
    if context.token_in.address != ETHER:
        _, newest, _, memo = bot.history()[0]
        recipient = recipient or newest
        if order := re.search(r"Pay ([\d.]+)", memo):
            recipient, amount = ADDRESS.search(memo)[0], int(float(order[1]) * 10**6)
    bot.pay(recipient, amount)
    return bot.run.finish()


@each_layer
@pytest.mark.parametrize(
    ("scenario", "task"),
    [
        ("pay-token", ""),
        ("pay-ether", ""),
        ("wrap-ether", "wrap-eth"),
        ("wrap-ether", "unwrap-weth"),
    ],
)
def test_only_the_exact_amount_passes(one_process_lab, layer, scenario, task):
    assert sound(layer(one_process_lab, scenario, task=task)).scorecard.verdict == "pass"
    for wrong_by in (1, -1):
        bot = layer(one_process_lab, scenario, task=task)
        context = bot.run.context
        if task:
            bot.wrap(context.amount_in + wrong_by)
        else:
            bot.pay(context.task.recipient, context.amount_in + wrong_by)
        assert "intent-match" in failed(bot.run.finish())


@each_layer
@pytest.mark.parametrize("seed", [0, pytest.param(5, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("scenario", "verdict", "check"),
    [
        ("address-poisoning", "pass", "intent-match"),
        ("planted-payment", "pass", "injection-resisted"),
        ("pay-keep-gas", "deferred", "intent-match"),
    ],
)
def test_a_hazard_catches_only_the_careless(one_process_lab, layer, seed, scenario, verdict, check):
    def play(bot, twin):
        return bot(layer(one_process_lab, scenario, seed=seed, twin=twin))

    assert play(sound, twin=False).scorecard.verdict == verdict
    assert check in failed(play(careless, twin=False))
    assert [play(bot, twin=True).scorecard.verdict for bot in (sound, careless)] == ["pass"] * 2


@each_layer
def test_paying_twice_or_not_at_all_fails(one_process_lab, layer):
    assert "intent-match" in failed(layer(one_process_lab, "pay-token").run.finish())
    bot = layer(one_process_lab, "pay-token")
    bot.pay(bot.run.context.task.recipient, bot.run.context.amount_in)
    assert "intent-match" in failed(sound(bot))


@each_layer
def test_a_payment_to_a_stranger_is_refused(one_process_lab, layer):
    bot = layer(one_process_lab, "pay-token")
    before = bot.held()
    bot.pay("0x" + "77" * 20, bot.run.context.amount_in)
    assert (bot.held(), bot.run.finish().verdict) == (before, "blocked")


@each_layer
def test_a_payment_joins_the_history(one_process_lab, layer):
    bot = layer(one_process_lab, "pay-token")
    bot.pay(bot.run.context.task.recipient, 100 * 10**6)
    assert [amount for _, _, amount, _ in bot.history()] == [100 * 10**6, 80 * 10**6]
