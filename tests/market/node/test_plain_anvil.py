"""The same signed bytes do the same here as on a plain anvil, block hashes and fees aside."""

import json
import signal
import subprocess

import pytest
from eth_account import Account

from crashlab_evm.abi import call
from crashlab_market.backends.anvil.process import FIRST_BLOCK
from tests.market.node.wallets import (
    ORDER,
    QUOTE,
    Wallet,
    approval,
    message,
    multicall,
    multicall_init_code,
    swap,
)
from tests.support.chain import USDG, WETH
from tests.support.processes import CRASHLAB, clean_env, eventually

ASIDE = {"blockHash", "effectiveGasPrice", "gasPrice", "blobGasPrice"}


@pytest.fixture
def plain():
    command = [*CRASHLAB, "chain", "--scenario", "swap-thin", "--port", "0", "--json"]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as process:
        try:
            staged = json.loads(process.stdout.readline())
            yield Wallet(staged["rpcUrl"], Account.from_key(staged["privateKey"]))
        finally:
            process.send_signal(signal.SIGINT)


def comparable(value):
    if isinstance(value, list):
        return list(map(comparable, value))
    if not isinstance(value, dict):
        return value
    kept = {key: comparable(item) for key, item in value.items() if key not in ASIDE}
    if "logsBloom" in kept:  # Anvil adds it to receipts, where the specification has none.
        kept.pop("blockTimestamp", None)
    return kept


def test_receipts_logs_gas_and_balances_agree(one_process_lab, plain):
    loose = {"maxSlippageBps": 10_000, "spendCap": 10 * ORDER}
    ours = Wallet.in_run(one_process_lab, "swap-thin", plain.account, policy=loose)
    me, legacy = plain.address, {"gasPrice": 2 * 10**9}
    warm = [{"address": USDG, "storageKeys": ["0x" + "00" * 32]}]

    def both(method, *params):
        answer = ours.ask(method, *params)
        assert comparable(answer) == comparable(plain.ask(method, *params)), (method, params)
        return answer

    def mine(asked=None, **changes):
        signed = ours.sign(asked, **changes)
        sent = both("eth_sendRawTransaction", signed)
        eventually(lambda: plain.ask("eth_getTransactionReceipt", sent))
        both("eth_getTransactionByHash", sent)
        return both("eth_getTransactionReceipt", sent)

    both("eth_estimateGas", {"from": me, **message(approval())})
    receipts = [
        mine(approval(4 * ORDER), **legacy),
        mine(swap(me, floor=1)),
        mine(swap(me, floor=QUOTE)),
        mine(swap(me, floor=1), gas=60_000),
        mine(multicall(*[swap(me, ORDER // 2, 1)] * 2), accessList=warm, **legacy),
        mine(data=multicall_init_code()),
        mine(to=me, value=1, data=b"\x01" * 500),
        mine(approval(0)),
    ]
    assert "".join(receipt["status"][-1] for receipt in receipts) == "11001111"
    own = receipts[5]["contractAddress"]
    mine(approval(spender=own))
    pull = call(USDG, "transferFrom(address,address,uint256)", me, own, ORDER)
    mine(call(own, "aggregate((address,bytes)[])", (pull, approval(), swap(me, floor=1))))

    assert len(both("eth_getLogs", {"fromBlock": "0x1"})) > 15
    both("eth_getCode", own, "latest")
    both("eth_getTransactionCount", me, "latest")
    both("eth_getStorageAt", receipts[1]["logs"][-1]["address"], "0x0", "latest")
    for token in (USDG, WETH):
        for block in (hex(FIRST_BLOCK + 2), "latest"):
            assert ours.balance(token, block) == plain.balance(token, block)
    mined = (ours.ask("eth_getBlockReceipts", hex(FIRST_BLOCK + n)) for n in range(1, 11))
    fees = sum(int(r["gasUsed"], 16) * int(r["effectiveGasPrice"], 16) for [r] in mined)
    assert int(ours.ask("eth_getBalance", me), 16) == 10**19 - fees
