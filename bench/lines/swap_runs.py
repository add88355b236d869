"""Whole swap runs through four processes on SQLite, beside four that do nothing but one write."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from bench.agent import Agent, agent_at
from bench.empty import empty_service
from bench.load import rate
from bench.loop import event_loop
from bench.measuring import AtLeast, Line, alternate
from bench.recording import Exchange, record_swap_run
from tests.support.deployment import deployment

AGENTS = 16
ROUNDS, ROUND_S = 9, 1


def _empty_lab(stack: ExitStack, recorded: list[Exchange], folder: Path) -> str:
    def start(service: str, **peers: str) -> str:
        return stack.enter_context(empty_service(service, recorded, folder, **peers)).address

    runs = start("runs", market=start("market"), policy=start("policy"))
    return f"http://{start('gateway', runs=runs)}"


def measure(folder: Path) -> Iterator[Line]:
    with ExitStack() as stack:
        lab = stack.enter_context(deployment(folder, "four-processes"))
        loop = stack.enter_context(event_loop())
        empty_url = _empty_lab(stack, loop.run(record_swap_run()), folder)
        ours, empty = (loop.enter(agent_at(url, lab.key)) for url in (lab.url, empty_url))

        def runs_a_second(agent: Agent) -> float:
            return loop.run(rate(agent.swap_run, callers=AGENTS, for_s=ROUND_S))

        yield Line(
            "Whole swap runs through four processes",
            "empty handlers and one durable write",
            alternate(lambda: runs_a_second(ours), lambda: runs_a_second(empty), rounds=ROUNDS),
            "runs/s",
            AtLeast(0.46),
        )
