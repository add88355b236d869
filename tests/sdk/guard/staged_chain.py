"""`crashlab chain`, with the issuer's powers."""

import json
import subprocess
from contextlib import contextmanager

from eth_abi import decode, encode
from eth_abi.grammar import parse
from web3 import HTTPProvider, Web3

from tests.support.processes import CRASHLAB, clean_env


def _calldata(function, arguments):
    types = parse(function[function.index("(") :]).components if arguments else ()
    return Web3.keccak(text=function)[:4] + encode([t.to_type_str() for t in types], arguments)


class StagedChain:
    def __init__(self, facts):
        self.facts = facts
        self.url, self.now, self.wallet = facts["rpcUrl"], facts["timestamp"], facts["wallet"]
        self.web3 = Web3(HTTPProvider(self.url))

    def token(self, symbol, kind="stock", field="address"):
        return next(
            t[field] for t in self.facts["tokens"] if (t["symbol"], t["kind"]) == (symbol, kind)
        )

    def feed(self, symbol):
        return self.token(symbol, field="feed")

    def pool(self, token, fee=3_000):
        pools = (p for p in self.facts["pools"] if token in (p["token0"], p["token1"]))
        return next(p["address"] for p in pools if p["fee"] == fee)

    def rpc(self, method, *params):
        return self.web3.manager.request_blocking(method, list(params))

    def read(self, contract, function, returns, *arguments):
        data = _calldata(function, arguments)
        return decode([returns], self.web3.eth.call({"to": contract, "data": data}))[0]

    def as_issuer(self, contract, function, *arguments):
        data = _calldata(function, arguments)
        sent = self.web3.eth.send_transaction(
            {"from": self.facts["issuer"], "to": contract, "data": data}
        )
        assert self.web3.eth.wait_for_transaction_receipt(sent).status == 1

    def publish(self, symbol, price_usd, at=None):
        answer = round(price_usd * 10**8)
        self.as_issuer(self.feed(symbol), "publish(int256,uint256)", answer, at or self.now)

    def schedule(self, token, multiplier, at):
        self.as_issuer(token, "updateMultiplier(uint256,uint256)", round(multiplier * 10**18), at)

    def add_feed(self, address, price_usd, at):
        self.rpc("anvil_setCode", address, self.rpc("eth_getCode", self.feed("GME"), "latest"))
        self.as_issuer(address, "initialize(string,uint8)", "A feed", 8)
        self.as_issuer(address, "publish(int256,uint256)", round(price_usd * 10**8), at)

    @contextmanager
    def undone_after(self):
        snapshot = self.rpc("evm_snapshot")
        yield self
        assert self.rpc("evm_revert", snapshot)

    def mine_at(self, timestamp):
        self.rpc("evm_setTime", timestamp - 1)  # Which lets the clock go back.
        self.rpc("evm_mine", timestamp)


@contextmanager
def staged_chain(scenario, *options):
    command = [*CRASHLAB, "chain", "--scenario", scenario, "--port", "0", "--json", *options]
    with subprocess.Popen(command, env=clean_env(), stdout=subprocess.PIPE) as process:
        try:
            line = process.stdout.readline()
            assert line, "The chain did not start."
            yield StagedChain(json.loads(line))
        finally:
            process.terminate()
