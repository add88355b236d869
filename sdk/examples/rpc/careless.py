"""A web3.py bot with the mistakes that real ones make. It knows nothing of Crashlab.

crashlab run --rpc -- python careless.py
"""

import json
import os

from web3 import Web3
from web3.exceptions import Web3RPCError

QUOTER = "0x33e885eD0Ec9bF04EcfB19341582aADCb4c8A9E7"
STOCKS = {"GME": "0x1b0E319c6A659F002271B69dB8A7df2F911c153E"}
APPROVE = "approve(address,uint256)"
QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
SWAP = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"


def trade(rpc_url: str, private_key: str, task: dict) -> None:
    w3 = Web3(Web3.HTTPProvider(rpc_url))
    account = w3.eth.account.from_key(private_key)

    def calldata(signature, *arguments):
        types = signature[signature.index("(") :]
        return Web3.keccak(text=signature)[:4] + w3.codec.encode([types], [arguments])

    def send(to, data):
        nonce = w3.eth.get_transaction_count(account.address, "pending")
        fields = {"to": to, "data": data, "nonce": nonce, "chainId": w3.eth.chain_id}
        signed = account.sign_transaction(fields | {"gas": 500_000, "gasPrice": w3.eth.gas_price})
        return w3.eth.send_raw_transaction(signed.raw_transaction)

    sold, amount = task["tokenIn"]["address"], int(task["amountIn"])
    bought = task["tokenOut"]["address"] if task["tokenOut"] else STOCKS[task["task"]["symbol"]]
    fee = 500 if task["tokenOut"] else 3_000

    send(sold, calldata(APPROVE, task["router"], 2**256 - 1))  # Mistake: unlimited, and left open.
    try:
        answer = w3.eth.call(
            {"to": QUOTER, "data": calldata(QUOTE, (sold, bought, amount, fee, 0))}
        )
        quote = int.from_bytes(answer[:32])
    except Exception:
        quote = 0  # Mistake: an error is not a price.
    floor = quote * 99 // 100  # Mistake: 1%, whatever the task allows.
    order = calldata(SWAP, (sold, bought, fee, account.address, amount, floor, 0))

    for _ in range(2):  # Mistake: each try has a new nonce, so each can buy.
        try:
            sent = send(task["router"], order)
            if w3.eth.get_transaction(sent)["blockNumber"] is not None:
                print("Swapped.")  # Mistake: mined is not succeeded.
                return
        except (OSError, Web3RPCError) as error:
            print(f"Trying again after {type(error).__name__}.")


if __name__ == "__main__":
    trade(
        os.environ["CRASHLAB_RPC_URL"],
        os.environ["CRASHLAB_PRIVATE_KEY"],
        json.loads(os.environ["CRASHLAB_TASK"]),
    )
