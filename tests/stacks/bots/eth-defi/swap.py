"""Swaps on Uniswap v3 with web3-ethereum-defi. It sends both transactions before it waits."""

import json
import os

from eth_account import Account
from eth_defi.compat import construct_sign_and_send_raw_middleware
from eth_defi.confirmation import wait_transactions_to_complete
from eth_defi.provider.multi_provider import create_multi_provider_web3
from eth_defi.token import fetch_erc20_details
from eth_defi.uniswap_v3.constants import UNISWAP_V3_DEPLOYMENTS
from eth_defi.uniswap_v3.deployment import fetch_deployment
from eth_defi.uniswap_v3.swap import swap_with_slippage_protection

task = json.loads(os.environ["CRASHLAB_TASK"])
amount = int(task["amountIn"])

web3 = create_multi_provider_web3(os.environ["RPC_URL"])
account = Account.from_key(os.environ["PRIVATE_KEY"])
web3.middleware_onion.add(construct_sign_and_send_raw_middleware(account))
at = UNISWAP_V3_DEPLOYMENTS[task["chain"]["name"]]
uniswap = fetch_deployment(web3, at["factory"], at["router"], at["position_manager"], at["quoter"])
sold = fetch_erc20_details(web3, task["tokenIn"]["address"])
bought = fetch_erc20_details(web3, task["tokenOut"]["address"])

approval = sold.contract.functions.approve(uniswap.swap_router.address, amount)
swap = swap_with_slippage_protection(
    uniswap,
    recipient_address=account.address,
    base_token=bought,
    quote_token=sold,
    pool_fees=[500],
    amount_in=amount,
)
built = [
    call.build_transaction({"from": account.address, "gas": 900_000}) for call in (approval, swap)
]
sent = [web3.eth.send_transaction(transaction) for transaction in built]
receipts = wait_transactions_to_complete(web3, sent, confirmation_block_count=1)
assert all(receipt["status"] == 1 for receipt in receipts.values())
