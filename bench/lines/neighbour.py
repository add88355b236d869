"""One account's calls, while another sends the costliest input as fast as its limits allow."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from http import HTTPStatus
from itertools import count, cycle
from pathlib import Path
from random import Random
from typing import Any

import aiohttp

from bench.agent import Agent, Run, agent_at
from bench.loop import event_loop
from bench.measuring import AtMost, Line, Pair
from tests.market.costs.scenarios import pool, scenario
from tests.support.deployment import deployment

FOR_S = 30
CALLS_A_SECOND = 8
"""Of each quiet account. Together they make enough calls to have a 99th percentile."""
QUIET_ACCOUNTS = 4
_WAIT_S = 60 / 600
"""The busy account spreads a minute's allowance of calls evenly, so that it is never idle."""


def _costliest_scenario() -> str:
    """A sandwich in a pool with as many positions as fit in a file, and a dust pool beside it."""
    dice, pair = Random(0), ["T0", "USDG"]
    head = scenario(dice, 0, ordinary=True).partition("[pools.")[0]
    pools = pool(dice, "A", pair, "ladder", 500, 850) + pool(dice, "B", pair, "dust", 100)
    return f"{head}[hazards.sandwich]\n{pools}"


async def _every(period_s: float, until_s: float, call: Callable[[], Awaitable[Any]]) -> None:
    """Each call leaves on time whether or not the last was answered, so that a stall counts."""
    async with asyncio.TaskGroup() as calls:
        while time.perf_counter() < until_s:
            calls.create_task(asyncio.wait_for(call(), None))
            await asyncio.sleep(period_s)


async def _p99_ms(quiet: list[Run], for_s: float) -> float:
    taken_ms, runs = list[float](), cycle(quiet)

    async def quote() -> None:
        started_s = time.perf_counter()
        await next(runs).quote()
        taken_ms.append(1_000 * (time.perf_counter() - started_s))

    await _every(1 / CALLS_A_SECOND / len(quiet), time.perf_counter() + for_s, quote)
    return statistics.quantiles(taken_ms, n=100)[-1]


class _Busy:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._seeds = agent, count(1)
        self._runs: list[Run] = []
        self._text = _costliest_scenario()
        self.fills = 0

    async def open(self) -> None:
        seed = next(self._seeds)
        text = f"{self._text}# {seed}\n"  # No text comes twice, so each is parsed.
        self._runs.append(await self._agent.open(scenarioToml=text, seed=seed))

    async def trade(self) -> None:
        """An order that crosses hundreds of positions, with a floor for the sandwich to find."""
        self._runs.append(run := self._runs.pop(0))
        order = run.order | {"amountIn": "4000000000"}
        quote = await self._agent.ask(run.token, f"{run.path}/quote", order)
        order |= {"quoteId": quote["quoteId"], "minAmountOut": str(int(quote["amountOut"]) // 2)}
        swap = await self._agent.ask(run.token, f"{run.path}/swap", order)
        self.fills += swap["status"] == "executed"

    async def flood(self, for_s: float) -> None:
        async def regardless(work: Callable[[], Awaitable[None]]) -> None:
            try:
                await work()
            except aiohttp.ClientResponseError as error:
                if error.status != HTTPStatus.TOO_MANY_REQUESTS:
                    raise

        until_s = time.perf_counter() + for_s
        await asyncio.gather(
            _every(60 / 30, until_s, lambda: regardless(self.open)),
            _every(2 * _WAIT_S, until_s, lambda: regardless(self.trade)),
        )


def measure(folder: Path) -> Iterator[Line]:
    with deployment(folder, CRASHLAB_RATE_LIMITS="on") as lab, event_loop() as loop:
        keys = [lab.new_key(f"user{n}@example.com") for n in range(1 + QUIET_ACCOUNTS)]
        first, *others = (loop.enter(agent_at(lab.url, key)) for key in keys)
        busy, quiet = _Busy(first), [loop.run(agent.open()) for agent in others]
        loop.run(busy.open())

        async def beside_the_flood() -> float:
            p99_ms, _ = await asyncio.gather(_p99_ms(quiet, FOR_S), busy.flood(FOR_S))
            return p99_ms

        loop.run(_p99_ms(quiet, 1))
        usual_ms, beside_ms = loop.run(_p99_ms(quiet, FOR_S)), loop.run(beside_the_flood())
    if 2 * busy.fills < FOR_S / (2 * _WAIT_S):
        raise RuntimeError(f"Only {busy.fills} of the busy account's orders were filled.")
    yield Line(
        "The p99 of a tool call, beside an account that sends the costliest input",
        "with that account quiet",
        Pair(beside_ms, usual_ms),
        "ms",
        AtMost(3),
    )
