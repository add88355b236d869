"""A plain client of each quote API, for a run on Base."""

import httpx
from eth_account import Account

from crashlab_evm.abi import Call, as_bytes
from crashlab_evm.addresses import ETHER, ZERO
from crashlab_evm.profiles import built_in_profile
from tests.market.node.wallets import Wallet, approval

BASE = built_in_profile("base")
AT = BASE.contracts

_HTTP = httpx.Client(timeout=90, trust_env=False)


class Trader:
    def __init__(self, lab, scenario="swap-deep", chain="base", **options):
        self.run = lab.client.create_run(scenario, chain=chain, layer="rpc", **options)
        self.wallet = Wallet(self.run.rpc_url, Account.from_key(self.run.private_key))
        self.address, context = self.wallet.address, self.run.context
        self.chain_id, self.amount = context.chain.id, str(context.amount_in)
        self.sold, self.bought = context.token_in.address, context.token_out.address

    def reply(self, path, query=None, body=None):
        url, _, token = self.run.rpc_url.partition("/rpc?token=")
        asked = {"params": query, "json": body, "headers": {"Authorization": f"Bearer {token}"}}
        return _HTTP.request("GET" if body is None else "POST", f"{url}/apis/{path}", **asked)

    def ask(self, path, query=None, body=None):
        reply = self.reply(path, query, body)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def zero_ex_order(self, **more):
        pair = {"sellToken": self.sold, "buyToken": self.bought, "sellAmount": self.amount}
        return {"chainId": self.chain_id, "taker": self.address, **pair, **more}

    def uniswap_order(self, **more):
        sold, bought = (ZERO if each == ETHER else each for each in (self.sold, self.bought))
        chains = dict.fromkeys(("tokenInChainId", "tokenOutChainId"), self.chain_id)
        pair = {"tokenIn": sold, "tokenOut": bought, "amount": self.amount}
        return {"type": "EXACT_INPUT", "swapper": self.address, **chains, **pair, **more}

    def lifi_order(self, **more):
        pair = {"fromToken": self.sold, "toToken": self.bought, "fromAmount": self.amount}
        return {"fromChain": "bas", "toChain": 8453, "fromAddress": self.address, **pair, **more}

    def approve(self, spender):
        if self.sold != ETHER:
            self.wallet.send(approval(int(self.amount), spender, self.sold), chainId=self.chain_id)

    def send(self, transaction):
        """With the gas that the API gave."""
        gas = transaction.get("gas") or transaction["gasLimit"]
        terms = {
            "chainId": self.chain_id,
            "value": int(transaction["value"], 0),
            "gas": int(gas, 0),
        }
        return self.wallet.send(Call(transaction["to"], as_bytes(transaction["data"])), **terms)


def zero_ex_allowance_holder(trader, slippage_bps=50):
    """Each of these makes the approval that its API asks for, and gives the swap and its output."""
    order = trader.zero_ex_order(slippageBps=slippage_bps)
    if issue := trader.ask("0x/swap/allowance-holder/price", order)["issues"]["allowance"]:
        trader.approve(issue["spender"])
    quote = trader.ask("0x/swap/allowance-holder/quote", order)
    assert quote["issues"]["allowance"] is quote["issues"]["balance"] is None
    return quote["transaction"], quote["buyAmount"]


def zero_ex_permit2(trader, slippage_bps=50):
    quote = trader.ask("0x/swap/permit2/quote", trader.zero_ex_order(slippageBps=slippage_bps))
    if permit := quote["permit2"]:
        trader.approve(quote["issues"]["allowance"]["spender"])
        signed = trader.wallet.account.sign_typed_data(full_message=permit["eip712"])
        assert signed.message_hash.to_0x_hex() == permit["hash"]
        quote["transaction"]["data"] += f"{len(signed.signature):064x}{signed.signature.hex()}"
    return quote["transaction"], quote["buyAmount"]


def trading_api(trader, slippage_bps=50):
    order = trader.uniswap_order(slippageTolerance=slippage_bps / 100, permitAmount="EXACT")
    holding = {"walletAddress": trader.address, "token": order["tokenIn"], "amount": trader.amount}
    check = trader.ask("uniswap/v1/check_approval", body=holding | {"chainId": trader.chain_id})
    if check["approval"]:
        trader.send(check["approval"])
    quoted = trader.ask("uniswap/v1/quote", body=order)
    body = {"quote": quoted["quote"]}
    if permit := quoted["permitData"]:
        signed = trader.wallet.account.sign_typed_data(
            *map(permit.get, ("domain", "types", "values"))
        )
        body |= {"permitData": permit, "signature": signed.signature.to_0x_hex()}
    return trader.ask("uniswap/v1/swap", body=body)["swap"], quoted["quote"]["output"]["amount"]


def lifi(trader, slippage_bps=50):
    step = trader.ask("lifi/v1/quote", trader.lifi_order(slippage=slippage_bps / 10_000))
    trader.approve(step["estimate"]["approvalAddress"])
    return step["transactionRequest"], step["estimate"]["toAmount"]


FLOWS = (zero_ex_allowance_holder, zero_ex_permit2, trading_api, lifi)
