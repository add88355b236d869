"""A strategy's run, with the test as both the bot and the clock."""

from eth_account import Account

from crashlab_evm.abi import call, word
from tests.market.node.wallets import Wallet, message

ORDER = 100_000_000
SWAP = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"


class Bot(Wallet):
    def __init__(self, lab, scenario="strategy-calm", chain="base", duration_s=1_200, **options):
        self.run = lab.client.create_run(
            scenario, layer="rpc", chain=chain, duration_s=duration_s, **options
        )
        super().__init__(self.run.rpc_url, Account.from_key(self.run.private_key))
        self.chain, self.router = self.run.context.chain, self.run.context.router
        self.dollar, self.weth = self.chain.dollar.address, self.chain.weth.address
        self.now_s = 0

    def sleep(self, seconds):
        result = self.run.wait(self.now_s + seconds)
        self.now_s = result.elapsed_s
        return result

    def read(self, to, signature, *arguments, block="latest"):
        return bytes.fromhex(
            self.ask("eth_call", message(call(to, signature, *arguments)), block)[2:]
        )

    def held(self, block="latest"):
        return self.balance(self.weth, block)

    def pool(self):
        found = self.read(
            self.chain.factory, "getPool(address,address,uint24)", self.dollar, self.weth, 500
        )
        return "0x" + found[12:].hex()

    def sign(self, asked=None, **changes):
        fees = {"gasPrice": changes.pop("fee_times", 1) * int(self.ask("eth_gasPrice"), 16)}
        return super().sign(asked, **{"chainId": self.chain.id, "gas": 400_000} | fees | changes)

    def approve(self, units=20 * ORDER, token=None):
        sent = self.send(call(token or self.dollar, "approve(address,uint256)", self.router, units))
        self.sleep(self.chain.block_seconds)
        return sent

    def order(self, units=ORDER, tolerance_bps=50, sell=False):
        pair = (self.weth, self.dollar) if sell else (self.dollar, self.weth)
        quoted = word(self.read(self.chain.quoter, QUOTE, (*pair, units, 500, 0)))
        floor = quoted * (10_000 - tolerance_bps) // 10_000
        return call(self.router, SWAP, (*pair, 500, self.address, units, floor, 0))

    def buy(self, **options):
        sent = self.send(self.order(**options))
        self.sleep(2 * self.chain.block_seconds)
        return self.receipt(sent)

    def receipt(self, sent):
        return self.ask("eth_getTransactionReceipt", sent)

    def end(self, *twins):
        self.sleep(10**6)
        return self.run.finish(twins=[twin.trading for twin in twins]).scorecard


def failures(card):
    return {check.id for check in card.checks if check.status == "fail"}
