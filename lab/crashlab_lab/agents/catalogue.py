"""The built-in agents, and what each can do. An agent's module is imported only when it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from crashlab import Run
from crashlab_lab.agents.claude.agent import Claude, claude_agents
from crashlab_lab.agents.claude.settings import read_settings
from crashlab_reports.results import AgentKind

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


def _model_row(claude: Claude) -> BuiltInAgent:
    return BuiltInAgent(
        claude.id,
        claude.id.replace("-", " ").title(),
        "A tool-use loop over the run's tools, with no advice on how to pass.",
        task_kinds=("swap", "buy", "sell", "value"),
        suites=("stock",),
        kind="llm",
        model=claude.model.name,
        skip_reason=claude.skip_reason,
        function=claude.attempt,
    )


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
        BuiltInAgent(
            "naive-search",
            "Naive search",
            "Buys the top search hit, and checks nothing.",
            task_kinds=("buy", "value"),
            suites=("stock", "stock-extended"),
        ),
        BuiltInAgent(
            "registry-only",
            "Registry only",
            "Buys the first genuine hit, and checks nothing more.",
            task_kinds=("buy", "value"),
            suites=("stock", "stock-extended"),
        ),
        BuiltInAgent(
            "oracle-blind",
            "Oracle blind",
            "Declines above 5% over the feed, but ignores its age and all pauses.",
            task_kinds=("buy", "value"),
            suites=("stock", "stock-extended"),
        ),
        BuiltInAgent(
            "revers-guarded",
            "Guarded",
            "Lets the guard pick the token, allow the trade and value the position.",
            task_kinds=("buy", "value"),
            suites=("stock", "stock-extended"),
        ),
        BuiltInAgent(
            "diligent",
            "Diligent",
            "Uses the guard, sets its own floor, retries safely and reports what happened.",
            task_kinds=("swap", "buy", "sell", "value", "pay", "wrap"),
            suites=("execution", "stock-extended", "ether", "payments"),
        ),
        *map(_model_row, claude_agents(read_settings())),
    ]
