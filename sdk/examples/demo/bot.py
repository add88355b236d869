"""Buys WETH on Ethereum with uniswap-python, on that library's defaults."""

import os

from uniswap import Uniswap
from web3 import Account

USDC = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"
WETH = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2"

key = os.environ["PRIVATE_KEY"]
uniswap = Uniswap(Account.from_key(key).address, key, os.environ["RPC_URL"], version=3)
sent = uniswap.make_trade(USDC, WETH, 100 * 10**6, fee=500)
assert uniswap.w3.eth.wait_for_transaction_receipt(sent)["status"] == 1
