"""The resident memory of one process that holds all four services, as whole swap runs pass."""

from collections.abc import Iterator
from pathlib import Path

import psutil

from bench.agent import agent_at
from bench.load import repeat
from bench.loop import event_loop
from bench.measuring import AtMost, Line, Pair
from tests.support.deployment import deployment

FEW, MANY = 2_000, 20_000
AGENTS = 32


def measure(folder: Path) -> Iterator[Line]:
    with deployment(folder) as lab, event_loop() as loop:
        agent = loop.enter(agent_at(lab.url, lab.key))
        server = psutil.Process(lab.servers["runs"].process.pid)

        def mib_after(more_runs: int) -> float:
            loop.run(repeat(agent.swap_run, more_runs, callers=AGENTS))
            return server.memory_info().rss / 2**20

        after_few = mib_after(FEW)
        yield Line(
            f"Server memory after {MANY:,} runs",
            f"after {FEW:,}",
            Pair(mib_after(MANY - FEW), after_few),
            "MiB",
            AtMost(1.2),
        )
