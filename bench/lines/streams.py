"""A tool call through four processes, while 1,000 other runs each have a stream open."""

import asyncio
import resource
from collections.abc import Iterator
from pathlib import Path

from bench.agent import Agent, Run, agent_at
from bench.load import milliseconds, rate
from bench.loop import event_loop
from bench.measuring import AtMost, Line, alternate
from tests.support.deployment import deployment

STREAMS = 1_000
ROUNDS = 2
WATCHED_S = 16
"""Long enough to take in every stream's keep-alive, and its look at the ledger for lost hints."""
UNWATCHED_S = 5


async def _call_ms(agent: Agent, for_s: float) -> float:
    calls = 200

    async def a_run() -> None:
        times_ms.append(await milliseconds((await agent.open()).quote, calls))

    times_ms: list[float] = []
    await rate(a_run, callers=1, for_s=for_s)
    return sum(times_ms) / len(times_ms)


async def _call_ms_while_watching(agent: Agent, runs: list[Run]) -> float:
    streams = [await run.watch() for run in runs]
    call_ms = await _call_ms(agent, WATCHED_S)
    for stream in streams:
        if stream.content.is_eof() or stream.content.exception():
            raise RuntimeError("A stream did not stay open.")
        stream.close()
    await asyncio.sleep(1)  # The servers' work of closing them is no part of the baseline.
    return call_ms


def measure(folder: Path) -> Iterator[Line]:
    files, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(files, 2 * STREAMS), most_files))
    with deployment(folder, "four-processes") as lab, event_loop() as loop:
        agent = loop.enter(agent_at(lab.url, lab.key))
        runs = [loop.run(agent.open()) for _ in range(STREAMS)]
        yield Line(
            f"A tool call with {STREAMS:,} open event streams",
            "with none",
            alternate(
                lambda: loop.run(_call_ms_while_watching(agent, runs)),
                lambda: loop.run(_call_ms(agent, UNWATCHED_S)),
                rounds=ROUNDS,
            ),
            "ms",
            AtMost(1.5),
        )
