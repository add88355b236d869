"""Swaps with uniswap-python, on the version of Uniswap that the argument names."""

import json
import os
import sys

from uniswap import Uniswap

task = json.loads(os.environ["CRASHLAB_TASK"])
sold, bought = (
    "0x" + "00" * 20 if task[side]["symbol"] == "ETH" else task[side]["address"]
    for side in ("tokenIn", "tokenOut")
)

uniswap = Uniswap(
    address=task["wallet"],
    private_key=os.environ["PRIVATE_KEY"],
    version=int(sys.argv[1]),
    provider=os.environ["RPC_URL"],
)
sent = uniswap.make_trade(sold, bought, int(task["amountIn"]), fee=3000)
assert uniswap.w3.eth.wait_for_transaction_receipt(sent)["status"] == 1
