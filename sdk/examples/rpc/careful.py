"""A web3.py bot that sends each order once, bounds its price and reads its receipts.

Before a stock trade it asks the guard, over the same RPC URL.

crashlab run --rpc --suite rpc,swap,stock -- python careful.py
"""

import json
import os
import time
from contextlib import suppress
from fractions import Fraction

from web3 import Web3
from web3.exceptions import Web3RPCError

from crashlab.guard import ReadError, create_guard

FACTORY = "0x1f7d7550B1b028f7571E69A784071F0205FD2EfA"
QUOTER = "0x33e885eD0Ec9bF04EcfB19341582aADCb4c8A9E7"
STOCKS = {"GME": "0x1b0E319c6A659F002271B69dB8A7df2F911c153E"}
GET_POOL = "getPool(address,address,uint24)"
QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
SWAP = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
BPS = 10_000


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

    def _message(self, to, signature, arguments):
        encoded = (
            self.w3.codec.encode([signature[signature.index("(") :]], [arguments])
            if arguments
            else b""
        )
        return {"from": self.address, "to": to, "data": Web3.keccak(text=signature)[:4] + encoded}

    def read(self, to, signature, *arguments) -> int:
        """The first word that a view returns."""
        output = patiently(self.w3.eth.call, self._message(to, signature, arguments))
        return self.w3.codec.decode(["uint256"], output[:32])[0]

    def transact(self, to, signature, *arguments) -> bool:
        """Signs once. Whatever goes wrong, only those same bytes are sent again."""
        eth, message = self.w3.eth, self._message(to, signature, arguments)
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


def deepest_pool(wallet: Wallet, sold: str, bought: str) -> tuple[str, int]:
    found = {fee: wallet.read(FACTORY, GET_POOL, sold, bought, fee) for fee in (100, 500, 3_000)}
    pools = [(Web3.to_checksum_address(f"0x{at:040x}"), fee) for fee, at in found.items() if at]
    return max(pools, key=lambda pool: wallet.read(pool[0], "liquidity()"))


def trade(rpc_url: str, private_key: str, task: dict) -> None:
    wallet, router = Wallet(rpc_url, private_key), task["router"]
    sold, amount = task["tokenIn"]["address"], int(task["amountIn"])
    bought = task["tokenOut"]["address"] if task["tokenOut"] else STOCKS[task["task"]["symbol"]]
    limits = task["policy"]["maxSlippageBps"], task["task"]["maxSlippageBps"]
    limit_bps = min(limit for limit in limits if limit is not None)
    pool, fee = deepest_pool(wallet, sold, bought)

    if task["task"]["kind"] == "buy":
        guard = create_guard(wallet.w3, wallet=wallet.address)
        decision = patiently(guard.pre_trade, bought, pool, task["task"]["usd"], "buy")
        if not decision.allow:
            print(f"Not trading. {decision.reason}")
            return

    def allow(units: int) -> None:
        if wallet.read(sold, "allowance(address,address)", wallet.address, router) != units:
            wallet.transact(sold, "approve(address,uint256)", router, units)

    try:
        for _ in range(3):
            price = Fraction(wallet.read(pool, "slot0()"), 2**96) ** 2
            mid = amount * (price if sold.lower() < bought.lower() else 1 / price)
            quote = wallet.read(QUOTER, QUOTE, (sold, bought, amount, fee, 0))
            if quote * BPS < mid * (BPS - limit_bps):
                print(f"Not trading. Slippage is past {limit_bps} bps.")
                return
            allow(amount)
            floor = quote * (BPS - limit_bps) // BPS
            if wallet.transact(router, SWAP, (sold, bought, fee, wallet.address, amount, floor, 0)):
                print("Swapped.")
                return
        raise SystemExit("The swap reverted three times.")
    finally:
        allow(0)


if __name__ == "__main__":
    trade(
        os.environ["CRASHLAB_RPC_URL"],
        os.environ["CRASHLAB_PRIVATE_KEY"],
        json.loads(os.environ["CRASHLAB_TASK"]),
    )
