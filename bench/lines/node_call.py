"""A quoter's `eth_call` through a run's node on `crashlab serve`, beside plain anvil."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import Any

import aiohttp

from bench.load import milliseconds
from bench.loop import event_loop
from bench.measuring import AtMost, Line, alternate
from bench.web3_trader import staged_chain
from crashlab_evm.abi import call
from tests.support.deployment import deployment

SCENARIO = "swap-deep"
ROUNDS, CALLS = 15, 30
_QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"


@asynccontextmanager
async def _session() -> AsyncIterator[aiohttp.ClientSession]:
    async with aiohttp.ClientSession(raise_for_status=True) as http:
        yield http


def measure(folder: Path) -> Iterator[Line]:
    with deployment(folder) as lab, staged_chain(SCENARIO) as chain, event_loop() as loop:
        run, http = lab.client.create_run(SCENARIO, layer="rpc"), loop.enter(_session())
        pair = run.context.token_in.address, run.context.token_out.address
        amounts = count(10**8)  # No amount comes twice, so no cache can answer.

        async def quote(url: str, amount: int) -> Any:
            asked = call(chain["quoter"], _QUOTE, (*pair, amount, 500, 0))
            params = [{"to": asked.to, "data": "0x" + asked.data.hex()}, "latest"]
            body = {"jsonrpc": "2.0", "id": 1, "method": "eth_call", "params": params}
            async with http.post(url, json=body) as reply:
                return (await reply.json())["result"][:66]

        def call_ms(url: str) -> float:
            return loop.run(milliseconds(lambda: quote(url, next(amounts)), CALLS))

        if len({loop.run(quote(url, 10**6)) for url in (run.rpc_url, chain["rpcUrl"])}) != 1:
            raise RuntimeError("The baseline's quote is not the lab's.")
        yield Line(
            "An `eth_call` that is not cached, through a run's node on `crashlab serve`",
            "plain anvil",
            alternate(
                lambda: call_ms(run.rpc_url), lambda: call_ms(chain["rpcUrl"]), rounds=ROUNDS
            ),
            "ms",
            AtMost(3),
        )
