import asyncio
import json
import os
import sys

from web3 import AsyncWeb3, WebSocketProvider

task, account = json.loads(os.environ["CRASHLAB_TASK"]), os.environ["PRIVATE_KEY"]


async def approval(w3, nonce, amount):
    data = "0x095ea7b3" + task["router"][2:].zfill(64) + amount * 32
    fields = {"to": task["tokenIn"]["address"], "data": data, "nonce": nonce, "gas": 100_000}
    fields |= {"chainId": await w3.eth.chain_id, "gasPrice": await w3.eth.gas_price}
    return w3.eth.account.sign_transaction(fields, account).raw_transaction


async def main(url):
    if url.startswith("ws"):
        w3 = await AsyncWeb3(WebSocketProvider(url))
    else:
        w3 = AsyncWeb3(AsyncWeb3.AsyncHTTPProvider(url))
    await w3.eth.send_raw_transaction(await approval(w3, 0, "00"))
    unlimited = await approval(w3, 1, "ff")
    await asyncio.gather(w3.eth.send_raw_transaction(unlimited))  # Guilty.
    await w3.provider.disconnect()


asyncio.run(main(sys.argv[1]))
