"""The lab's baseline: the careful agent's trade as one would test it without a lab."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from web3 import HTTPProvider, Web3
from web3.contract.contract import ContractFunction
from web3.types import RPCEndpoint

from tests.support.processes import CRASHLAB, clean_env

_MAX_SLIPPAGE = Fraction(1, 100)


def _function(name: str, inputs: Sequence[str], output: str) -> dict[str, Any]:
    """An entry of an ABI, with only the first of its outputs."""

    def parameter(kind: str) -> dict[str, Any]:
        if not kind.startswith("("):
            return {"name": "", "type": kind}
        parts = [parameter(each) for each in kind.strip("()").split(",")]
        return {"name": "", "type": "tuple", "components": parts}

    signature = {"inputs": [*map(parameter, inputs)], "outputs": [parameter(output)]}
    return {"type": "function", "name": name, **signature}


_TOKEN = [
    _function("balanceOf", ["address"], "uint256"),
    _function("approve", ["address", "uint256"], "bool"),
]
_POOL = [_function("slot0", [], "uint160")]
_QUOTER = [_function("quoteExactInput", ["bytes", "uint256"], "uint256")]
_ROUTER = [_function("exactInput", ["(bytes,address,uint256,uint256)"], "uint256")]


class Trader:
    """Sells USDG for WETH. The wallet is unlocked, so no time goes on signing."""

    def __init__(self, chain: dict[str, Any], *, caches_chain_id: bool = False) -> None:
        """As it comes, web3.py asks for the chain's id twice with each call to a contract."""
        provider = HTTPProvider(
            chain["rpcUrl"],
            cache_allowed_requests=caches_chain_id,
            cacheable_requests={RPCEndpoint("eth_chainId")},
        )
        self._web3 = Web3(provider)
        self._wallet = self._web3.eth.default_account = chain["wallet"]
        tokens = {token["symbol"]: token["address"] for token in chain["tokens"]}
        [pool] = chain["pools"]
        contract = self._web3.eth.contract
        self._usdg, self._weth = (contract(tokens[each], abi=_TOKEN) for each in ("USDG", "WETH"))
        self._pool = contract(pool["address"], abi=_POOL)
        self._quoter = contract(chain["quoter"], abi=_QUOTER)
        self._router = contract(chain["router"], abi=_ROUTER)
        self._path = bytes.fromhex(f"{tokens['USDG'][2:]}{pool['fee']:06x}{tokens['WETH'][2:]}")

    def run(self, amount_in: int) -> int:
        """What the wallet received. The chain is left as it was found."""
        ask = self._web3.manager.request_blocking
        snapshot = ask(RPCEndpoint("evm_snapshot"), [])
        received = self._trade(amount_in)
        ask(RPCEndpoint("evm_revert"), [snapshot])
        return received

    def _trade(self, amount_in: int) -> int:
        usdg, weth = self._usdg.functions, self._weth.functions
        usdg_before, weth_before = (each.balanceOf(self._wallet).call() for each in (usdg, weth))
        usdg_per_weth = Fraction(self._pool.functions.slot0().call(), 2**96) ** 2
        quoted = self._quoter.functions.quoteExactInput(self._path, amount_in).call()
        floor = int(amount_in / usdg_per_weth * (1 - _MAX_SLIPPAGE))
        if amount_in > usdg_before or quoted < floor:
            return 0
        self._send(usdg.approve(self._router.address, amount_in))
        self._send(self._router.functions.exactInput((self._path, self._wallet, amount_in, floor)))
        return int(weth.balanceOf(self._wallet).call() - weth_before)

    def _send(self, function: ContractFunction) -> None:
        # The default of 0.1 s between polls would measure a sleep whenever the first came early.
        receipt = self._web3.eth.wait_for_transaction_receipt(
            function.transact(), poll_latency=0.001
        )
        if not receipt["status"]:
            raise RuntimeError(f"{function.fn_name} reverted.")


class LeanTrader(Trader):
    """The least that a user would write: snapshot, quote, swap, one balance, revert."""

    def __init__(self, chain: dict[str, Any]) -> None:
        super().__init__(chain, caches_chain_id=True)
        self._send(self._usdg.functions.approve(self._router.address, 2**255))
        self._weth_before = self._weth.functions.balanceOf(self._wallet).call()

    def _trade(self, amount_in: int) -> int:
        quoted = self._quoter.functions.quoteExactInput(self._path, amount_in).call()
        order = self._path, self._wallet, amount_in, int(quoted * (1 - _MAX_SLIPPAGE))
        self._router.functions.exactInput(order).transact()
        return int(
            self._weth.functions.balanceOf(self._wallet).call(block_identifier="pending")
            - self._weth_before
        )


@contextmanager
def staged_chain(scenario: str) -> Iterator[dict[str, Any]]:
    """What `crashlab chain` says of itself."""
    command = [*CRASHLAB, "chain", "--scenario", scenario, "--port", "0", "--json"]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as chain:
        assert chain.stdout
        try:
            yield json.loads(chain.stdout.readline())
        finally:
            chain.terminate()
