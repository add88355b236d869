"""Calls that keep nothing: simulations, overrides, access lists and multicalls."""

import json
import subprocess
from pathlib import Path

import pytest
from eth_abi import decode

from crashlab_evm.abi import call
from tests.market.node.wallets import ORDER, QUOTE, Wallet, message
from tests.support.chain import MULTICALL, USDG, WETH
from tests.support.processes import clean_env


@pytest.fixture(scope="module")
def by_viem(one_process_lab):
    wallet = Wallet.on_chain(one_process_lab, "base")
    env = clean_env(RPC_URL=wallet.url, TASK=wallet.run.context.model_dump_json())
    script = Path(__file__).with_name("simulating.mjs")
    done = subprocess.run(["node", script], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_evm_sees_the_block_that_the_header_shows(by_viem):
    block, seen = by_viem["block"], by_viem["getters"]
    assert seen | {"getLastBlockHash": None} == {
        "getBasefee": block["baseFeePerGas"],
        "getBlockNumber": block["number"],
        "getChainId": "8453",
        "getCurrentBlockCoinbase": block["miner"],
        "getCurrentBlockGasLimit": block["gasLimit"],
        "getCurrentBlockTimestamp": block["timestamp"],
        "getCurrentBlockDifficulty": str(int(block["mixHash"], 16)),
        "getLastBlockHash": None,
    }


def test_a_simulated_call_sees_the_ones_before_it_and_nothing_is_kept(by_viem):
    approved, (status, bought) = by_viem["approved"]
    assert (approved, status) == (["success", True], "success")
    assert int(bought) == pytest.approx(QUOTE, rel=1e-6)
    assert by_viem["changes"] == {"ETH": "0", "USDC": str(-ORDER), "WETH": bought}
    assert by_viem["unapproved"] == [["failure", None]]
    assert by_viem["left"] == str(10 * ORDER)


def test_state_and_the_block_can_be_overridden(by_viem):
    assert (by_viem["overridden"], by_viem["later"]) == (str(3 * 10**18), "2000000000")


def test_a_transfers_access_list_has_both_balances(by_viem):
    [entry] = by_viem["accessList"]["accessList"]
    assert len(entry["storageKeys"]) >= 2
    assert 21_000 < int(by_viem["accessList"]["gasUsed"]) < 70_000


def test_a_balance_lags_inside_a_multicall_too(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "lagging-balance")
    reads = tuple(call(token, "balanceOf(address)", wallet.address) for token in (USDG, WETH))
    asked = message(call(MULTICALL, "aggregate((address,bytes)[])", reads))

    def balances():
        output = bytes.fromhex(wallet.ask("eth_call", asked)[2:])
        return list(map(int.from_bytes, decode(["uint256", "bytes[]"], output)[1]))

    wallet.trade()
    assert [balances() for _ in range(4)] == [[10 * ORDER, 0]] * 3 + [[9 * ORDER, QUOTE]]
