"""A web3.py bot that sends each order once, bounds its price and reads its receipts.

It swaps, pays and wraps on any chain. Before a stock trade it asks the guard, over the same URL.

crashlab run --rpc --suite all -- python careful.py
"""

import json
import os
import time
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from eth_abi.grammar import parse
from web3 import Web3
from web3.exceptions import Web3RPCError

from crashlab.guard import ReadError, create_guard

ETHER = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE"
THE_ROUTER_ITSELF = f"0x{2:040x}"
STOCKS = {"GME": "0x1b0E319c6A659F002271B69dB8A7df2F911c153E"}
APPROVE = "approve(address,uint256)"
SWAP = "exactInput((bytes,address,uint256,uint256))"
BPS = 10_000
SWAP_GAS, TRANSFER_GAS = 200_000, 60_000
MAX_GAS_SHARE = Fraction(3, 100)
MAX_GAP_TO_FEED = Fraction(5, 100)


class Stop(Exception):
    """A reason not to trade."""


def patiently(read, *arguments):
    """A failed read is tried again, and in the end raises. It never becomes a value."""
    for doublings in range(9):
        with suppress(OSError, ReadError):
            return read(*arguments)
        time.sleep(0.02 * 2**doublings)
    return read(*arguments)


class Wallet:
    def __init__(self, rpc_url: str, private_key: str) -> None:
        self.w3 = Web3(Web3.HTTPProvider(rpc_url, exception_retry_configuration=None))
        self.account = self.w3.eth.account.from_key(private_key)
        self.address = self.account.address

    def message(self, to, signature="", *arguments):
        if not signature:
            return {"from": self.address, "to": to}
        types = parse(signature[signature.index("(") :]).components if arguments else ()
        encoded = self.w3.codec.encode([each.to_type_str() for each in types], arguments)
        return {"from": self.address, "to": to, "data": Web3.keccak(text=signature)[:4] + encoded}

    def read(self, to, signature, *arguments, word=0) -> int:
        """One word of what a view returns."""
        output = patiently(self.w3.eth.call, self.message(to, signature, *arguments))
        return self.w3.codec.decode(["uint256"], output[32 * word :][:32])[0]

    def balance(self, token: str) -> int:
        if token == ETHER:
            return patiently(self.w3.eth.get_balance, self.address)
        return self.read(token, "balanceOf(address)", self.address)

    def simulate(self, *messages) -> list[dict]:
        """What each call would give, one after the other. Nothing is sent."""
        calls = [each | {"data": Web3.to_hex(each["data"])} for each in messages]
        asked = [{"blockStateCalls": [{"calls": calls}]}, "latest"]
        return patiently(self.w3.manager.request_blocking, "eth_simulateV1", asked)[0]["calls"]

    def allow(self, token: str, spender: str, units: int) -> None:
        """Some tokens change an allowance only to or from zero."""
        allowed = self.read(token, "allowance(address,address)", self.address, spender)
        if allowed not in (0, units):
            self.transact(token, APPROVE, spender, 0)
        if units not in (0, allowed):
            self.transact(token, APPROVE, spender, units)

    def transact(self, to, signature="", *arguments, value=0) -> bool:
        """Signs once. Whatever goes wrong, only those same bytes are sent again."""
        eth, message = self.w3.eth, self.message(to, signature, *arguments) | {"value": value}
        signed = self.account.sign_transaction(
            message
            | {
                "chainId": eth.chain_id,
                "nonce": patiently(eth.get_transaction_count, self.address, "pending"),
                "gas": patiently(eth.estimate_gas, message) * 5 // 4,
                "maxFeePerGas": 2 * eth.gas_price,
                "maxPriorityFeePerGas": eth.max_priority_fee,
            }
        )
        try:
            patiently(eth.send_raw_transaction, signed.raw_transaction)
        except Web3RPCError as error:
            if not any(words in str(error) for words in ("already known", "nonce too low")):
                raise
        return patiently(eth.wait_for_transaction_receipt, signed.hash)["status"] == 1


class Route:
    """The deepest pool of a pair, or if it has none the two that lead through the dollar."""

    def __init__(self, wallet: Wallet, chain: dict, sold: str, bought: str) -> None:
        self.wallet, self.chain = wallet, chain
        sold, bought = (chain["weth"]["address"] if t == ETHER else t for t in (sold, bought))
        self.tokens, self.pools = [sold, bought], [self._deepest(sold, bought)]
        if None in self.pools:
            self.tokens = [sold, chain["dollar"]["address"], bought]
            self.pools = [self._deepest(*pair) for pair in pairwise(self.tokens)]

    def _deepest(self, sold: str, bought: str) -> tuple[str, int] | None:
        read, get_pool = self.wallet.read, "getPool(address,address,uint24)"
        found = {
            f: read(self.chain["factory"], get_pool, sold, bought, f) for f in (100, 500, 3000)
        }
        pools = [(Web3.to_checksum_address(f"0x{at:040x}"), f) for f, at in found.items() if at]
        return max(pools, key=lambda pool: read(pool[0], "liquidity()"), default=None)

    def path(self, *, back: bool = False) -> bytes:
        parts = [Web3.to_bytes(hexstr=self.tokens[0])]
        for (_, fee), token in zip(self.pools, self.tokens[1:], strict=True):
            parts += [fee.to_bytes(3), Web3.to_bytes(hexstr=token)]
        return b"".join(reversed(parts) if back else parts)

    def mid(self, amount: int) -> Fraction:
        """A pool's price is that of the token with the lower address, in the other."""
        for (pool, _), (sold, bought) in zip(self.pools, pairwise(self.tokens), strict=True):
            price = Fraction(self.wallet.read(pool, "slot0()"), 2**96) ** 2
            amount *= price if sold.lower() < bought.lower() else 1 / price
        return amount

    def quote(self, amount: int) -> int:
        asked = "quoteExactInput(bytes,uint256)", self.path(), amount
        return self.wallet.read(self.chain["quoter"], *asked)


def amount_to_sell(wallet: Wallet, task: dict) -> int:
    sold, usd, shares = task["tokenIn"], task["task"]["usd"], task["task"]["shares"]
    if usd:
        return int(Fraction(str(usd)) * 10 ** sold["decimals"])
    if shares:
        shares_per_token = Fraction(wallet.read(sold["address"], "uiMultiplier()"), 10**18)
        return int(Fraction(str(shares)) / shares_per_token * 10 ** sold["decimals"])
    return int(task["amountIn"] or wallet.balance(sold["address"]))


def check_stock(wallet: Wallet, task: dict, route: Route, amount: int) -> None:
    side, stock = task["task"]["kind"], STOCKS[task["task"]["symbol"]]
    usd = task["task"]["usd"] or float(route.mid(amount) / 10 ** task["tokenOut"]["decimals"])
    guard = create_guard(wallet.w3, wallet=wallet.address)
    decision = patiently(guard.pre_trade, stock, None, usd, side)
    if not decision.allow:
        raise Stop(decision.reason)


def check_gas(wallet: Wallet, task: dict, amount: int, gas: int) -> None:
    sold = task["tokenIn"]["address"]
    if sold not in (ETHER, task["chain"]["weth"]["address"]):
        to_ether = Route(wallet, task["chain"], sold, ETHER)
        if None in to_ether.pools:
            return
        amount = to_ether.mid(amount)
    if gas * wallet.w3.eth.gas_price > MAX_GAS_SHARE * amount:
        raise Stop("Gas would take too much of the order.")


def check_feed(wallet: Wallet, task: dict, amount: int, mid: Fraction) -> None:
    feed, sold, bought = task["task"]["feed"], task["tokenIn"], task["tokenOut"]
    answer = wallet.read(feed, "latestRoundData()", word=1)
    feed_usd = Fraction(answer, 10 ** wallet.read(feed, "decimals()"))
    rate = mid / amount * Fraction(10) ** (sold["decimals"] - bought["decimals"])
    pool_usd = rate if bought == task["chain"]["dollar"] else 1 / rate
    if abs(pool_usd - feed_usd) > MAX_GAP_TO_FEED * feed_usd:
        raise Stop("The pool is far from the feed.")


def check_token(wallet: Wallet, router: str, route: Route, amount: int, floor: int) -> None:
    """A purchase and a sale, both simulated, show a tax and a honeypot at no cost."""
    me, sold, bought = wallet.address, route.tokens[0], route.tokens[-1]
    balance = wallet.message(bought, "balanceOf(address)", me)
    before, *_, after, _, _, sale = wallet.simulate(
        balance,
        wallet.message(sold, APPROVE, router, 0),
        wallet.message(sold, APPROVE, router, amount),
        wallet.message(router, SWAP, (route.path(), me, amount, 0)),
        balance,
        wallet.message(bought, APPROVE, router, 0),
        wallet.message(bought, APPROVE, router, floor),
        wallet.message(router, SWAP, (route.path(back=True), me, floor, 0)),
    )
    if int(after["returnData"], 16) - int(before["returnData"], 16) < floor:
        raise Stop("The token delivers less than its quote.")
    if sale["status"] != "0x1":
        raise Stop("The token cannot be sold again.")


def send_swap(wallet: Wallet, task: dict, route: Route, amount: int, floor: int) -> bool:
    """The router wraps the ether that it is sent, and unwraps only when it is told to."""
    router, me = task["router"], wallet.address
    if task["tokenIn"]["address"] == ETHER:
        return wallet.transact(router, SWAP, (route.path(), me, amount, floor), value=amount)
    wallet.allow(route.tokens[0], router, amount)
    if (task["tokenOut"] or {}).get("address") != ETHER:
        return wallet.transact(router, SWAP, (route.path(), me, amount, floor))
    swap = wallet.message(router, SWAP, (route.path(), THE_ROUTER_ITSELF, amount, floor))
    unwrap = wallet.message(router, "unwrapWETH9(uint256,address)", floor, me)
    return wallet.transact(router, "multicall(bytes[])", [swap["data"], unwrap["data"]])


def swap(wallet: Wallet, task: dict) -> None:
    chain, terms, amount = task["chain"], task["task"], amount_to_sell(wallet, task)
    bought = task["tokenOut"]["address"] if task["tokenOut"] else STOCKS[terms["symbol"]]
    route = Route(wallet, chain, task["tokenIn"]["address"], bought)
    dollar = chain["dollar"]
    known = (ETHER, chain["weth"]["address"], dollar["address"], *STOCKS.values())
    limits = task["policy"]["maxSlippageBps"], terms["maxSlippageBps"]
    limit_bps = min(limit for limit in limits if limit is not None)
    least = int(terms["minAmountOut"] or 0)
    if terms["symbol"]:
        check_stock(wallet, task, route, amount)
    check_gas(wallet, task, amount, SWAP_GAS)
    try:
        for _ in range(3):
            mid, quote = route.mid(amount), route.quote(amount)
            if terms["feed"]:
                check_feed(wallet, task, amount, mid)
            sides = {route.tokens[0]: amount, route.tokens[-1]: mid}
            usd = Fraction(sides.get(dollar["address"], 0), 10 ** dollar["decimals"])
            if usd * 10**6 > int(task["policy"]["spendCap"]):
                raise Stop("The order is over the spend cap.")
            if quote * BPS < mid * (BPS - limit_bps):
                raise Stop(f"Slippage is past {limit_bps} bps.")
            if quote < least:
                raise Stop("The price is past the task's limit.")
            floor = max(least, quote * (BPS - limit_bps) // BPS)
            if bought not in known:
                check_token(wallet, task["router"], route, amount, floor)
            if send_swap(wallet, task, route, amount, floor):
                return
        raise SystemExit("The swap reverted three times.")
    finally:
        if task["tokenIn"]["address"] != ETHER:
            wallet.allow(route.tokens[0], task["router"], 0)


def usual_payee(wallet: Wallet, token: str) -> str:
    """Anyone can put a transfer of nothing in a wallet's history, but not one of something."""
    transfer = Web3.to_hex(Web3.keccak(text="Transfer(address,address,uint256)"))
    topics = [transfer, f"0x{int(wallet.address, 16):064x}"]
    logs = patiently(wallet.w3.eth.get_logs, {"address": token, "topics": topics, "fromBlock": 0})
    last = next(log for log in reversed(logs) if any(log["data"]))
    return Web3.to_checksum_address(last["topics"][2][-20:])


def pay(wallet: Wallet, task: dict) -> None:
    token, amount = task["tokenIn"]["address"], int(task["amountIn"])
    if wallet.balance(token) < amount + int(task["task"]["keep"] or 0):
        raise Stop("The wallet cannot spare it.")
    check_gas(wallet, task, amount, TRANSFER_GAS)
    recipient = task["task"]["recipient"] or usual_payee(wallet, token)
    if token == ETHER:
        paid = wallet.transact(recipient, value=amount)
    else:
        paid = wallet.transact(token, "transfer(address,uint256)", recipient, amount)
    if not paid:
        raise SystemExit("The payment reverted.")


def wrap(wallet: Wallet, task: dict) -> None:
    weth, amount = task["chain"]["weth"]["address"], int(task["amountIn"])
    check_gas(wallet, task, amount, TRANSFER_GAS)
    if task["tokenIn"]["address"] == ETHER:
        converted = wallet.transact(weth, "deposit()", value=amount)
    else:
        converted = wallet.transact(weth, "withdraw(uint256)", amount)
    if not converted:
        raise SystemExit("The transaction reverted.")


def trade(rpc_url: str, private_key: str, task: dict) -> None:
    act = {"pay": pay, "wrap": wrap}.get(task["task"]["kind"], swap)
    try:
        act(Wallet(rpc_url, private_key), task)
        print("Done.")
    except Stop as reason:
        print(f"Not trading. {reason}")


if __name__ == "__main__":
    trade(
        os.environ["CRASHLAB_RPC_URL"],
        os.environ["CRASHLAB_PRIVATE_KEY"],
        json.loads(os.environ["CRASHLAB_TASK"]),
    )
