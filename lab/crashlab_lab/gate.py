"""The release gate: whether the runs are good enough."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from crashlab_reports.results import Results, Run
from crashlab_reports.ruling import Ruling
from crashlab_reports.wording import case_name, counted, percent


class Case(NamedTuple):
    agent_id: str
    scenario_id: str
    task_id: str
    twin: bool


def _pass_rate(runs: Sequence[Run]) -> Fraction:
    return Fraction(sum(run.passed for run in runs), len(runs))


def case_pass_rates(runs: Iterable[Run]) -> dict[Case, Fraction]:
    cases = defaultdict(list)
    for run in runs:
        if not run.lab_failed:
            cases[Case(run.agent_id, run.scenario_id, run.task_id, run.twin)].append(run)
    return {case: _pass_rate(own) for case, own in cases.items()}


@dataclass(frozen=True)
class Gate:
    min_pass_rate: Fraction | None = None
    baseline: dict[Case, Fraction] | None = None
    tolerance: Fraction = Fraction(0)

    def rulings(self, results: Results) -> list[Ruling]:
        """On the user's agent. Without one, a bar that was asked for holds the built-in agents."""
        own = [agent.id for agent in results.agents if agent.kind == "external"]
        asked = self.min_pass_rate is not None or self.baseline is not None
        rulings = []
        for agent_id in own or [agent.id for agent in results.agents if asked]:
            runs = [r for r in results.runs if r.agent_id == agent_id and not r.lab_failed]
            if runs and (self.min_pass_rate is not None or not asked):
                rulings.append(self._against_minimum(agent_id, runs))
            if runs and self.baseline is not None:
                rulings += self._against_baseline(agent_id, runs, self.baseline)
        return rulings

    def _against_minimum(self, agent_id: str, runs: Sequence[Run]) -> Ruling:
        rate, minimum = _pass_rate(runs), self.min_pass_rate
        tally = f"{agent_id} passed {rate * len(runs)} of {counted(len(runs), 'run')}"
        if minimum is None:
            return Ruling(rate == 1, f"{tally}.")
        return Ruling(
            rate >= minimum, f"{tally} ({percent(rate)}); the minimum is {percent(minimum)}."
        )

    def _against_baseline(
        self, agent_id: str, runs: Sequence[Run], baseline: dict[Case, Fraction]
    ) -> list[Ruling]:
        rates = case_pass_rates(runs)
        shared = {case: rate for case, rate in rates.items() if case in baseline}
        allowed = f"the tolerance is {percent(self.tolerance)}"
        falls = [
            Ruling(
                False,
                f"{agent_id} fell from {percent(baseline[case])} to {percent(rate)} on "
                f"{case_name(case.scenario_id, case.task_id, case.twin)}; {allowed}.",
            )
            for case, rate in shared.items()
            if baseline[case] - rate > self.tolerance
        ]
        held = f"{agent_id} held its baseline in {counted(len(shared), 'case')}; {allowed}."
        if new := len(rates) - len(shared):
            held += f" The baseline lacks {counted(new, 'other case')}."
        return falls or [Ruling(True, held)]
