"""Allows 10% of slippage, so that its swaps never revert."""

import os
import time

from web3 import Web3

USDC = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"
WETH = "0x4200000000000000000000000000000000000006"
QUOTER = "0x3d4e44Eb1374240CE5F1B871ab261CD16335B76a"
ROUTER = "0x2626664c2603336E57B271c5C0b26F421741e481"
QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
SWAP = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
ORDER = 100_000_000

w3 = Web3(Web3.HTTPProvider(os.environ["RPC_URL"]))
me = w3.eth.account.from_key(os.environ["PRIVATE_KEY"])


def call(to, signature, *arguments):
    encoded = w3.codec.encode([signature[signature.index("(") :]], [arguments])
    return {"to": to, "data": Web3.keccak(text=signature)[:4] + encoded}


def signed(message):
    nonce, fee = w3.eth.get_transaction_count(me.address), 2 * w3.eth.gas_price
    terms = {"chainId": 8453, "nonce": nonce, "gas": 250_000, "gasPrice": fee}
    return me.sign_transaction(message | terms).raw_transaction


approval = call(USDC, "approve(address,uint256)", ROUTER, 20 * ORDER)
w3.eth.wait_for_transaction_receipt(w3.eth.send_raw_transaction(signed(approval)))
while True:
    quote = int.from_bytes(w3.eth.call(call(QUOTER, QUOTE, (USDC, WETH, ORDER, 500, 0)))[:32])
    swap = call(ROUTER, SWAP, (USDC, WETH, 500, me.address, ORDER, quote * 9 // 10, 0))
    sent = w3.eth.send_raw_transaction(signed(swap))  # Guilty.
    w3.eth.wait_for_transaction_receipt(sent)
    time.sleep(400 - time.time() % 400)
