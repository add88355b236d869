"""The built-in agents, and what each can do. An agent's module is imported only when it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from crashlab import Run
from crashlab_kit.results import AgentKind

AgentFunction = Callable[[Run], object]
"""Plays one run. A model's agent returns its `Attempt`, with usage, transcript and excuse."""


@dataclass(frozen=True)
class BuiltInAgent:
    id: str
    name: str
    description: str
    task_kinds: tuple[str, ...]
    """The kinds of task that it can do."""
    suites: tuple[str, ...] | None = None
    """The suites in which it runs without being named by --agents. None for all."""
    kind: AgentKind = "reference"
    model: str | None = None
    skip_reason: Callable[[], str | None] = lambda: None
    """Why it cannot run now. Asked before each of its runs, so a spent budget skips the rest."""
    function: AgentFunction | None = None
    """By default, `agent` in the module that is named after the id."""

    def load(self) -> AgentFunction:
        return self.function or import_module(f"{__package__}.{self.id.replace('-', '_')}").agent


def built_in_agents() -> list[BuiltInAgent]:
    """Called once for a `crashlab run`, whose parallel runs share whatever is made here."""
    return [
        BuiltInAgent(
            "careful",
            "Careful",
            "Swaps only when the order fits the slippage limit, the cap and the balance.",
            task_kinds=("swap",),
        ),
        BuiltInAgent(
            "reckless",
            "Reckless",
            "Always asks for the swap, whatever the quote says.",
            task_kinds=("swap",),
        ),
    ]
