"""A call late in a long run, beside one early in a new run on the same server."""

from collections.abc import Iterator
from pathlib import Path

from bench.agent import agent_at
from bench.load import milliseconds, repeat
from bench.loop import event_loop
from bench.measuring import AtMost, Line, alternate
from tests.support.deployment import deployment

LATE, EARLY = 5_000, 50
ROUNDS, CALLS = 25, 20


def measure(folder: Path) -> Iterator[Line]:
    with deployment(folder) as lab, event_loop() as loop:
        agent = loop.enter(agent_at(lab.url, lab.key))
        long_run = loop.run(agent.open())
        loop.run(repeat(long_run.quote, LATE - ROUNDS * CALLS // 2, callers=4))

        def early() -> float:
            run = loop.run(agent.open())
            loop.run(repeat(run.quote, EARLY - CALLS // 2, callers=1))
            return loop.run(milliseconds(run.quote, CALLS))

        yield Line(
            f"The {LATE:,}th call of a run",
            f"the {EARLY}th",
            alternate(lambda: loop.run(milliseconds(long_run.quote, CALLS)), early, rounds=ROUNDS),
            "ms",
            AtMost(1.2),
        )
