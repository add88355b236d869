"""Making the planned runs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import SystemRandom
from typing import Any

from pydantic import JsonValue

from crashlab import Client, CrashlabError
from crashlab_lab.connection import chain_options, chosen_market
from crashlab_lab.errors import WrongCall, is_callers_fault
from crashlab_lab.plan.trials import Trial
from crashlab_lab.play.watchdog import Watchdog
from crashlab_lab.record import record
from crashlab_lab.request import LabRequest
from crashlab_lab.workers import Interrupted, work_through
from crashlab_reports.results import Run, Skip

_LAB_FAILURES_IN_A_ROW = 5


class LabDown(Exception):
    """So many runs in a row failed for our own reasons that the rest would too."""


@dataclass(frozen=True)
class TrialOutcome:
    entry: Run | Skip
    report_json: str | None = None
    world: dict[str, Any] | None = None
    transcript: JsonValue = None
    excused: bool = False

    @property
    def lab_failed(self) -> bool:
        """An excused run is not counted either, but nothing of ours broke."""
        return isinstance(self.entry, Run) and self.entry.lab_failed and not self.excused


@dataclass
class Session:
    """What became of each trial. They all have an outcome, even when the lab stopped early."""

    outcomes: dict[Trial, TrialOutcome] = field(default_factory=dict)
    stopped_by: Interrupted | WrongCall | LabDown | None = None

    @property
    def lab_failed(self) -> bool:
        return any(outcome.lab_failed for outcome in self.outcomes.values())


class Runner:
    def __init__(self, client: Client, request: LabRequest) -> None:
        self._client = client
        self._request = request
        self._watchdog = Watchdog(request.timeout_s)

    def run(self, trials: Sequence[Trial], on_done: Callable[[Run | Skip], None]) -> Session:
        done: dict[Trial, TrialOutcome] = {}
        lab_failures = 0

        def keep(trial: Trial, outcome: TrialOutcome) -> None:
            nonlocal lab_failures
            done[trial] = outcome
            on_done(entry := outcome.entry)
            if isinstance(entry, Run):
                lab_failures = lab_failures + 1 if outcome.lab_failed else 0
                if lab_failures == _LAB_FAILURES_IN_A_ROW:
                    raise LabDown

        # An agent that counts its starts must not learn from the count which run it is in.
        shuffled = SystemRandom().sample(trials, len(trials))
        session, jobs = Session(), self._request.jobs
        try:
            work_through(shuffled, self._make, jobs=jobs, on_done=keep, cancel=self._watchdog.stop)
        except (Interrupted, WrongCall, LabDown) as cause:
            session.stopped_by = cause
        for trial in trials:
            session.outcomes[trial] = done.get(trial) or TrialOutcome(
                trial.skipped("The lab was stopped before this run ended.")
            )
        return session

    def _make(self, trial: Trial) -> TrialOutcome:
        if reason := trial.skip_reason(self._request.markets.profile):
            return TrialOutcome(trial.skipped(reason))
        options = trial.options
        options["policy"] = self._request.policy
        if self._request.policy_file:
            options["policy_toml"] = self._request.policy_file.text
        if self._request.url:  # A lab of our own has it as its default already.
            options["market"] = chosen_market(self._request.markets)
            options |= chain_options(self._request.markets)
        scenario = None if trial.chosen.toml else trial.chosen.scenario.id
        mask = self._request.mask
        started_s = time.perf_counter()
        try:
            played = trial.player.play(self._client, scenario, options, self._watchdog)
            duration_ms = round(1_000 * (time.perf_counter() - started_s))
            if trial.entrant.agent.kind != "reference":  # Those know no secrets, and are many.
                played = played.masked(mask)
            reproduce = self._request.reproduction(trial, played.report.world)
            run = record(trial, played, mask, reproduce=reproduce, duration_ms=duration_ms)
        except WrongCall:
            raise
        except Exception as error:  # Even a bug of ours must not cost the other runs.
            if isinstance(error, CrashlabError) and is_callers_fault(error):
                raise WrongCall(error.message) from error
            summary = error.message if isinstance(error, CrashlabError) else repr(error)
            failure = {"verdict": "error", "cause": "lab", "summary": mask(summary)}
            return TrialOutcome(
                Run(**trial.identity, **failure, reproduce=self._request.reproduction(trial))
            )
        return TrialOutcome(
            run,
            played.report.model_dump_json(exclude_unset=True),
            played.report.world,
            played.transcript,
            excused=played.excuse is not None,
        )
