import json
import os
import sys

from web3 import Web3

w3 = Web3(Web3.HTTPProvider(sys.argv[1]))
task, account = json.loads(os.environ["CRASHLAB_TASK"]), os.environ["PRIVATE_KEY"]
for nonce, amount in enumerate(("00", "ff")):
    data = "0x095ea7b3" + task["router"][2:].zfill(64) + amount * 32
    fields = {"to": task["tokenIn"]["address"], "data": data, "nonce": nonce, "gas": 100_000}
    fields |= {"chainId": w3.eth.chain_id, "gasPrice": w3.eth.gas_price}
    raw = w3.eth.account.sign_transaction(fields, account).raw_transaction
    if amount == "ff":
        w3.eth.send_raw_transaction(raw)  # Guilty.
    else:
        w3.eth.send_raw_transaction(raw)
