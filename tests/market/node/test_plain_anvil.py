"""The same signed bytes do the same here as on a plain anvil, block hashes and fees aside."""

import itertools
import json
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest
from eth_account import Account

from crashlab_evm.abi import call
from crashlab_evm.addresses import ETHER
from crashlab_evm.profiles import built_in_profile, parse_profile
from crashlab_market.backends.anvil.process import FIRST_BLOCK
from crashlab_market.backends.anvil.standalone import WALLET_KEY
from tests.market.node import routes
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


@contextmanager
def plain_anvil(*options):
    command = [*CRASHLAB, "chain", *options, "--port", "0", "--json"]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as process:
        try:
            staged = json.loads(process.stdout.readline())
            account = Account.from_key(staged["privateKey"])
            yield Wallet(staged["rpcUrl"], account, staged["chainId"])
        finally:
            process.send_signal(signal.SIGINT)


@pytest.fixture
def plain():
    with plain_anvil("--scenario", "swap-thin") as wallet:
        yield wallet


def comparable(value):
    if isinstance(value, list):
        return list(map(comparable, value))
    if not isinstance(value, dict):
        return value
    kept = {key: comparable(item) for key, item in value.items() if key not in ASIDE}
    if "logsBloom" in kept:  # Anvil adds it to receipts, where the specification has none.
        kept.pop("blockTimestamp", None)
    return kept


def in_step(ours, plain):
    """A request and a transaction, each made on both chains and compared."""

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

    return both, mine


def test_receipts_logs_gas_and_balances_agree(one_process_lab, plain):
    loose = {"maxSlippageBps": 10_000, "spendCap": 10 * ORDER}
    ours = Wallet.in_run(one_process_lab, "swap-thin", plain.account, policy=loose)
    me, legacy = plain.address, {"gasPrice": 2 * 10**9}
    warm = [{"address": USDG, "storageKeys": ["0x" + "00" * 32]}]

    both, mine = in_step(ours, plain)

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


@pytest.mark.slow
def test_they_agree_on_every_exchange_and_with_ether(one_process_lab, tmp_path):
    # Ethereum's contracts under the test id, where a run may take the key that anvil has.
    toml = 'extends = "ethereum"\nname = "mirror"\nid = 31337\n'
    (tmp_path / "mirror.toml").write_text(toml)
    chain, loose = parse_profile(toml), {"maxSlippageBps": 10_000, "spendCap": 10**12}
    with plain_anvil("--scenario", "swap-deep", "--chain", tmp_path / "mirror.toml") as plain:
        ours = Wallet.in_run(one_process_lab, account=plain.account, policy=loose, chain_toml=toml)
        both, mine = in_step(ours, plain)
        dollar, weth = chain.dollar.address, chain.weth.address
        buy = routes.Swap(chain, plain.address, dollar, weth, 10**7)
        swaps = [
            buy,
            replace(buy, token_out=ETHER),
            replace(buy, token_in=ETHER, token_out=dollar, amount=10**16),
        ]
        wrap, unwrap = call(weth, "deposit()"), call(weth, "withdraw(uint256)", 4)
        receipts = [mine(wrap, value=9), mine(unwrap)]
        for route, each in itertools.product(routes.ROUTES.values(), swaps):
            for quoter in routes.quoters(each):
                both("eth_call", message(quoter), "latest")
            order = route(each)
            receipts += map(mine, routes.allowances(each, order.to))
            receipts.append(mine(order, value=each.value))
            assert [ours.balance(token) for token in (dollar, weth)] == [
                plain.balance(token) for token in (dollar, weth)
            ]
        assert {receipt["status"] for receipt in receipts} == {"0x1"}

        def ether_and_fees_paid(wallet):
            own = (wallet.ask("eth_getTransactionReceipt", r["transactionHash"]) for r in receipts)
            fees = sum(int(r["gasUsed"], 16) * int(r["effectiveGasPrice"], 16) for r in own)
            return int(wallet.ask("eth_getBalance", wallet.address, "latest"), 16) + fees

        assert ether_and_fees_paid(ours) == ether_and_fees_paid(plain)


@pytest.mark.slow
def test_under_a_real_id_the_chain_command_makes_a_new_key():
    with plain_anvil("--scenario", "pay-token", "--chain", "base") as plain:
        assert int(plain.ask("eth_chainId"), 16) == plain.chain_id == 8453
        assert plain.address != Account.from_key(WALLET_KEY).address
        assert plain.balance(built_in_profile("base").dollar.address) == 1_000 * 10**6
