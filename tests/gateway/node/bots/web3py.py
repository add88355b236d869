"""Trades over web3.py's WebSocketProvider, at its defaults, and checks what it hears."""

import asyncio
import json
import os

from web3 import AsyncWeb3, WebSocketProvider

SWAP = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"


async def trade(w3, account, task):
    async def transact(to, signature, *arguments):
        encoded = w3.codec.encode([signature[signature.index("(") :]], [arguments])
        message = {"to": to, "data": w3.keccak(text=signature)[:4] + encoded}
        message |= {
            "gas": await w3.eth.estimate_gas(message | {"from": account.address}),
            "gasPrice": await w3.eth.gas_price,
            "nonce": await w3.eth.get_transaction_count(account.address),
            "chainId": await w3.eth.chain_id,
        }
        sent = await w3.eth.send_raw_transaction(account.sign_transaction(message).raw_transaction)
        return await w3.eth.wait_for_transaction_receipt(sent)

    sold, bought = task["tokenIn"]["address"], task["tokenOut"]["address"]
    amount, router = int(task["amountIn"]), task["router"]
    heads = await w3.eth.subscribe("newHeads")
    logs = await w3.eth.subscribe("logs", {"address": bought})
    await transact(sold, "approve(address,uint256)", router, amount)
    order = (sold, bought, 500, account.address, amount, 485 * 10**14, 0)
    receipt = await transact(router, SWAP, order)

    awaited = {(heads, receipt["blockHash"]), (logs, receipt["transactionHash"])}
    async for news in w3.socket.process_subscriptions():
        named = news["result"].get("hash") or news["result"]["transactionHash"]
        awaited.discard((news["subscription"], named))
        if not awaited:
            break
    assert await w3.eth.unsubscribe(heads)


async def main():
    async with AsyncWeb3(WebSocketProvider(os.environ["WS_URL"])) as w3:
        account = w3.eth.account.from_key(os.environ["PRIVATE_KEY"])
        await trade(w3, account, json.loads(os.environ["CRASHLAB_TASK"]))


asyncio.run(main())
