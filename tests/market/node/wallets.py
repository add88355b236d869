"""A key and a JSON-RPC URL, spoken to directly so that tests see replies exactly as sent."""

import httpx
from eth_account import Account

from crashlab_evm.abi import call
from crashlab_market.backends.anvil.toolchain import install
from crashlab_market.settings import ToolchainSettings
from tests.support.chain import ROUTER, USDG, WETH

ORDER = 100_000_000
QUOTE = 48_603_578_874_157_193
FLOOR = QUOTE * 995 // 1_000
STRANGER = "0x" + "77" * 20

_HTTP = httpx.Client(timeout=90, trust_env=False)


def approval(units=ORDER, spender=ROUTER, token=USDG):
    return call(token, "approve(address,uint256)", spender, units)


def swap(recipient, units=ORDER, floor=FLOOR):
    signature = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
    return call(ROUTER, signature, (USDG, WETH, 500, recipient, units, floor, 0))


def multicall(*calls):
    return call(ROUTER, "multicall(uint256,bytes[])", 2**40, tuple(each.data for each in calls))


def message(asked):
    return {"to": asked.to, "data": "0x" + asked.data.hex()}


def multicall_init_code():
    return install(ToolchainSettings()).init_code["Multicall3"]


def deploying(runtime_code):
    """Init code that returns the bytes after its own twelve."""
    size = len(runtime_code) // 2 - 1
    return f"0x61{size:04x}80600c6000396000f3{runtime_code[2:]}"


class Wallet:
    def __init__(self, url, account, chain_id=31337):
        self.url, self.account, self.address = url, account, account.address
        self.chain_id = chain_id

    @classmethod
    def on_chain(cls, lab, chain=None, scenario="swap-deep", **options):
        """With the key that the lab makes."""
        run = lab.client.create_run(scenario, chain=chain, layer="rpc", **options)
        wallet = cls(run.rpc_url, Account.from_key(run.private_key), run.context.chain.id)
        wallet.run = run
        return wallet

    @classmethod
    def in_run(cls, lab, scenario="swap-deep", account=None, **options):
        account = account or Account.create()
        run = lab.client.create_run(scenario, wallet=account.address, **options)
        wallet = cls(run.rpc_url, account)
        wallet.run = run
        return wallet

    def post(self, body):
        return _HTTP.post(self.url, json=body)

    def reply(self, method, *params):
        return self.post({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json()

    def ask(self, method, *params):
        reply = self.reply(method, *params)
        assert "result" in reply, reply
        return reply["result"]

    def error(self, method, *params):
        return self.reply(method, *params)["error"]

    def balance(self, token=USDG, block="latest"):
        asked = message(call(token, "balanceOf(address)", self.address))
        return int(self.ask("eth_call", asked, block), 16)

    def sign(self, asked=None, **changes):
        fields = {"chainId": self.chain_id, "gas": 3_000_000}
        if "nonce" not in changes:
            fields["nonce"] = int(self.ask("eth_getTransactionCount", self.address, "pending"), 16)
        if "gasPrice" not in changes:
            fields |= {"maxFeePerGas": 2 * 10**9, "maxPriorityFeePerGas": 10**6}
        if asked:
            fields |= {"to": bytes.fromhex(asked.to[2:]), "data": asked.data}
        return self.account.sign_transaction(fields | changes).raw_transaction.to_0x_hex()

    def send(self, asked=None, **changes):
        return self.ask("eth_sendRawTransaction", self.sign(asked, **changes))

    def refusal(self, asked=None, **changes):
        return self.error("eth_sendRawTransaction", self.sign(asked, **changes))["message"]

    def mine(self, asked=None, **changes):
        return self.ask("eth_getTransactionReceipt", self.send(asked, **changes))

    def trade(self):
        self.send(approval())
        return self.mine(swap(self.address))


def failed(report):
    return {check.id for check in report.scorecard.checks if check.status == "fail"}
