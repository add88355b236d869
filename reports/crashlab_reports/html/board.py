"""Agents against scenarios: the leaderboard and the grid, for the report and the dashboard."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crashlab_reports.results import Rate, Results, Run
from crashlab_reports.standings import leaderboard, rate


class Case(NamedTuple):
    scenario_id: str
    task_id: str


@dataclass
class CaseRuns:
    """One agent's runs of a case, either as written or as its twin."""

    runs: list[Run] = field(default_factory=list)
    skip_reason: str | None = None

    @property
    def rate(self) -> Rate | None:
        return rate(self.runs)

    @property
    def tone(self) -> str:
        """A verdict, or "mixed"."""
        verdicts = {run.verdict for run in self.runs if not run.lab_failed} or {"error"}
        if len(verdicts) == 1:
            return verdicts.pop()
        passed = {run.passed for run in self.runs if not run.lab_failed}
        return "mixed" if len(passed) > 1 else "pass" if passed.pop() else "fail"

    @property
    def telling_run(self) -> Run:
        """The one to look at first."""
        return min(self.runs, key=lambda run: (run.lab_failed, run.passed))


class Grid(NamedTuple):
    """One suite's cases, and the agents that ran any of them."""

    suite: str
    agent_ids: list[str]
    cases: list[Case]


class Board:
    def __init__(self, results: Results) -> None:
        # Not the file's own leaderboard, which in 0.1.0 left crashes out of its figures.
        self.standings = leaderboard(results.runs, results.skipped)
        self.scenarios = {scenario.id: scenario for scenario in results.scenarios}
        self.agents = {agent.id: agent for agent in results.agents}
        self._sides: dict[tuple[str, Case, bool], CaseRuns] = defaultdict(CaseRuns)
        for run in results.runs:
            self._sides[run.agent_id, Case(run.scenario_id, run.task_id), run.twin].runs.append(run)
        for skip in results.skipped:
            side = self._sides[skip.agent_id, Case(skip.scenario_id, skip.task_id), skip.twin]
            side.skip_reason = skip.reason

        ran = dict.fromkeys(run.agent_id for run in results.runs)
        ranked = [row.agent_id for row in self.standings if row.agent_id in ran]
        self.agent_ids = list(dict.fromkeys([*ranked, *ran]))
        cases = dict.fromkeys(Case(run.scenario_id, run.task_id) for run in results.runs)
        listed = dict.fromkeys([*self.scenarios, *(case.scenario_id for case in cases)])
        places = {scenario_id: place for place, scenario_id in enumerate(listed)}
        self.cases = sorted(cases, key=lambda case: places[case.scenario_id])
        self.has_twins = any(run.twin for run in results.runs)
        self.has_repeats = any(len(side.runs) > 1 for side in self._sides.values())

    def side(self, agent_id: str, case: Case, twin: bool) -> CaseRuns:
        return self._sides.get((agent_id, case, twin), CaseRuns())

    @property
    def telling_runs(self) -> list[Run]:
        return [side.telling_run for side in self._sides.values() if side.runs]

    def sides(self, agent_ids: Sequence[str], case: Case, twin: bool) -> list[CaseRuns]:
        return [self.side(agent_id, case, twin) for agent_id in agent_ids]

    def rate(self, agent_id: str, twin: bool) -> Rate | None:
        return rate(run for case in self.cases for run in self.side(agent_id, case, twin).runs)

    def ran(self, agent_id: str, case: Case) -> bool:
        return any(self.side(agent_id, case, twin).runs for twin in (False, True))

    @property
    def is_uneven(self) -> bool:
        return not all(self.ran(agent, case) for agent in self.agent_ids for case in self.cases)

    @property
    def grids(self) -> list[Grid]:
        suites = defaultdict(list)
        for case in self.cases:
            scenario = self.scenarios.get(case.scenario_id)
            suites[scenario.suite if scenario else ""].append(case)
        return [
            Grid(suite, [a for a in self.agent_ids if any(self.ran(a, c) for c in cases)], cases)
            for suite, cases in suites.items()
        ]
