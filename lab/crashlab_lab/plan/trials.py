"""The runs to make: every agent, in every scenario and task that suits it, for every seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from crashlab import RunOptions, Scenario
from crashlab_evm.profiles import Profile
from crashlab_lab.plan.selection import ChosenScenario
from crashlab_lab.play.players import Player
from crashlab_lab.play.strategy.player import StrategyPlayer
from crashlab_reports.results import Agent, Skip

HazardOrTwin = Literal["hazard", "twin"]

NEEDS_RPC = "It tests a bot that signs its own transactions: give `--rpc -- COMMAND`."
NEEDS_THE_CALENDAR = (
    "Its stock tokens need the scenario's own date, and the lab can set the clock only for Python "
    "and Node."
)


def why_not(scenario: Scenario, chain: Profile | None = None, *, signs: bool = False) -> str | None:
    """Why an agent cannot be run in a scenario, if it cannot."""
    if chain and scenario.needs_stocks and not chain.has_stocks:
        return f"It has stock tokens, and chain {chain.name} has none."
    return NEEDS_RPC if scenario.rpc_only and not signs else scenario.skip_reason


@dataclass(frozen=True)
class Entrant:
    agent: Agent
    player: Player
    arguments: tuple[str, ...]
    """What selects it, and no other agent, on the command line."""
    task_kinds: Sequence[str] | None = None
    suites: Sequence[str] | None = None
    skip_reason: Callable[[], str | None] = lambda: None
    signs: bool = False
    """Whether it trades by transactions of its own."""
    keeps_real_time: bool = False
    """Whether it reads the chain by a clock that the lab cannot set."""
    strategist: StrategyPlayer | None = None
    """What plays it where the task is a strategy."""

    def suits(self, chosen: ChosenScenario, task_kind: str) -> bool:
        in_suite = self.suites is None or chosen.toml or chosen.scenario.suite in self.suites
        return bool(in_suite) and (self.task_kinds is None or task_kind in self.task_kinds)


@dataclass(frozen=True, eq=False)
class Trial:
    """One run, before it is made."""

    entrant: Entrant
    chosen: ChosenScenario
    task_id: str
    seed: int
    twin: bool
    optional: bool = False
    """Whether the gate may pass without it."""

    @property
    def identity(self) -> dict[str, Any]:
        """The fields by which results.json tells one run from another."""
        return {
            "agent_id": self.entrant.agent.id,
            "scenario_id": self.chosen.scenario.id,
            "task_id": self.task_id,
            "seed": self.seed,
            "twin": self.twin,
        }

    @property
    def strategist(self) -> StrategyPlayer | None:
        scenario, strategist = self.chosen.scenario, self.entrant.strategist
        is_strategy = any(t.id == self.task_id and t.kind == "strategy" for t in scenario.tasks)
        return strategist.suited_to(scenario) if strategist and is_strategy else None

    @property
    def player(self) -> Player:
        return self.strategist or self.entrant.player

    @property
    def options(self) -> RunOptions:
        return RunOptions(
            task=self.task_id,
            agent_name=self.entrant.agent.id,
            seed=self.seed,
            twin=self.twin,
            scenario_toml=self.chosen.toml,
            blind=True,
        )

    def cannot_stage(self, chain: Profile) -> str | None:
        if reason := why_not(self.chosen.scenario, chain, signs=self.entrant.signs):
            return reason
        needs_the_calendar = self.chosen.scenario.needs_stocks and self.entrant.keeps_real_time
        return NEEDS_THE_CALENDAR if needs_the_calendar else None

    def skip_reason(self, chain: Profile) -> str | None:
        return self.cannot_stage(chain) or self.entrant.skip_reason()

    def skipped(self, reason: str) -> Skip:
        return Skip(**self.identity, reason=reason, optional=self.optional)


def _sides(chosen: ChosenScenario, only: HazardOrTwin | None) -> list[bool]:
    twins = [False, True] if chosen.scenario.has_twin else [False]
    return [twin for twin in twins if only is None or twin == (only == "twin")]


def plan(
    entrants: Sequence[Entrant],
    choices: Sequence[ChosenScenario],
    task_ids: Sequence[str],
    seeds: range,
    only: HazardOrTwin | None,
) -> list[Trial]:
    return [
        Trial(entrant, chosen, task.id, seed, twin)
        for entrant in entrants
        for chosen in choices
        for task in chosen.scenario.tasks
        if entrant.suits(chosen, task.kind) and (not task_ids or task.id in task_ids)
        for seed in seeds
        for twin in _sides(chosen, only)
    ]
