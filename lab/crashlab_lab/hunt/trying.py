"""Running cases within a budget, and reading what the agent did in each."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crashlab import Client, Scenario
from crashlab_host.scenario_files import catalogued_text
from crashlab_lab.errors import WrongCall
from crashlab_lab.hunt.case import HuntCase
from crashlab_lab.plan.selection import ChosenScenario
from crashlab_lab.plan.trials import Entrant, Trial
from crashlab_lab.request import LabRequest
from crashlab_lab.runner import LabDown, Runner, TrialOutcome
from crashlab_lab.workers import Interrupted
from crashlab_reports.results import Run, Skip

_LAB_FAILURES_IN_A_ROW = 5
_TESTED = "tested"


class Spent(Exception):
    """The budget allows no more runs."""


class Cause(NamedTuple):
    """Two failures with the same one have the same cure."""

    check: str
    line: str
    fix: str


@dataclass(frozen=True)
class Tried:
    case: HuntCase
    trial: Trial
    outcome: TrialOutcome

    @property
    def run(self) -> Run | None:
        """None where the run says nothing about the agent."""
        entry = self.outcome.entry
        return entry if isinstance(entry, Run) and not entry.lab_failed else None

    @property
    def cause(self) -> Cause | None:
        if self.run is None or self.run.passed:
            return None
        if not (failed := self.run.failed_checks):
            return Cause("error", "", "")
        if self.case.hazards and self.ordered and [check.id for check in failed] == [_TESTED]:
            return None  # We staged a hazard that never reached it, which is no fault of its own.
        site = failed[0].attribution
        line = f"{site.file}:{site.line}" if site and site.file else ""
        return Cause(failed[0].id, line, failed[0].fix or "")

    @property
    def ordered(self) -> bool:
        """Whether it asked for a trade, whatever the policy then said."""
        return self.run is not None and self.run.policy_verdict in ("passed", "blocked")

    @property
    def behaviour(self) -> tuple[object, ...]:
        """What it did, without the amounts. A case that changes this has reached new code."""
        if self.run is None:
            return ()
        steps = [action.tool for action in self.run.actions]
        checks = [(check.id, check.status) for check in self.run.checks]
        return (self.run.verdict, *steps, *checks)


@dataclass
class Budget:
    runs: int | None
    seconds: float | None
    clock: Callable[[], float] = time.monotonic
    made: int = 0
    _started_s: float = field(init=False)

    def __post_init__(self) -> None:
        self._started_s = self.clock()

    @property
    def used(self) -> float:
        """The share of it that has gone."""
        by_time = (self.clock() - self._started_s) / self.seconds if self.seconds else 0
        return max(by_time, self.made / self.runs if self.runs else 0)


class Trier:
    def __init__(
        self,
        client: Client,
        request: LabRequest,
        entrant: Entrant,
        budget: Budget,
        on_done: Callable[[Run | Skip], None],
    ) -> None:
        self.budget = budget
        self.stopped_by: Interrupted | WrongCall | LabDown | None = None
        self._client, self._request, self._entrant = client, request, entrant
        self._on_done = on_done
        self._lab_failures = 0

    def interrupt(self, signal_number: int) -> None:
        """For a signal that comes between runs."""
        self.stopped_by = Interrupted(signal_number)

    def trial(self, case: HuntCase, text: str, argument: str) -> Trial:
        chosen = ChosenScenario(Scenario.model_validate(catalogued_text(text)), argument, text)
        return Trial(self._entrant, chosen, case.ground.task, seed=0, twin=False)

    def all(self, cases: Sequence[HuntCase]) -> list[Tried]:
        """As many as the budget allows. After a stop it gives those that ended, and then raises."""
        budget = self.budget
        if self.stopped_by:
            raise self.stopped_by
        if self._lab_failures >= _LAB_FAILURES_IN_A_ROW:
            raise LabDown
        if budget.used >= 1:
            raise Spent
        cases = cases[: budget.runs - budget.made] if budget.runs else cases
        trials = {self.trial(case, case.text, case.ground.name): case for case in cases}
        session = Runner(self._client, self._request).run(list(trials), self._on_done)
        tried = [Tried(case, trial, session.outcomes[trial]) for trial, case in trials.items()]
        if session.stopped_by:
            self.stopped_by = session.stopped_by
            if not (tried := [each for each in tried if each.run]):
                raise session.stopped_by
        budget.made += len(tried)
        for each in tried:
            self._lab_failures = 0 if each.run else self._lab_failures + 1
        return tried

    def one(self, case: HuntCase) -> Tried:
        return self.all([case])[0]
