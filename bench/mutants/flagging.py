"""Whether a suite or a hunt flags a mutant. Each stops at the first failure that counts."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from bench.mutants.catalogue import Base, Mutant
from crashlab import Client
from crashlab_cli.hunting import chosen_grounds
from crashlab_cli.lab_run import chosen_trials
from crashlab_host.hunting import Ground
from crashlab_lab.agents.catalogue import AgentFunction
from crashlab_lab.connection import fetch_catalogue
from crashlab_lab.hunt.case import HuntCase
from crashlab_lab.hunt.hunter import Hunter
from crashlab_lab.hunt.trying import Budget, Spent, Tried, Trier
from crashlab_lab.plan.entrants import entrants
from crashlab_lab.plan.trials import Entrant, Trial
from crashlab_lab.play.players import FunctionPlayer
from crashlab_lab.play.strategy.options import StrategyOptions
from crashlab_lab.request import LabRequest
from crashlab_lab.runner import Runner
from crashlab_market.settings import MarketSettings
from crashlab_reports.results import Run, Skip

_FAILED_BY_ANY_CRASH = {"finished", "intent-match"}
_GROUNDS: dict[Ground, Ground] = {}
"""A ground takes a while to work out which hazards fit it, so the hunts share them."""


def markets_of(base: Base) -> MarketSettings:
    return MarketSettings(market="anvil" if base.command else "fixture", chain=base.chain)


def _agent_in(path: Path) -> AgentFunction:
    spec = spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    agent: AgentFunction = module.agent
    return agent


def _entered(base: Base, path: Path) -> tuple[LabRequest, Entrant]:
    """The copy of an example at this path, as `crashlab run` would take it."""
    program, script = base.command or (None, "")
    request = LabRequest(
        suites=base.suites,
        scenarios=(),
        tasks=(),
        agents=() if program else (path.stem,),
        command=(program, str(path.with_name(script))) if program else (),
        agent_name=None,
        skip_llm=True,
        seeds=range(base.seed, base.seed + 1),
        only=None,
        policy={},
        jobs=1,
        timeout_s=None,
        url=None,
        markets=markets_of(base),
        rpc=bool(program),
        strategy=StrategyOptions.read(base.duration, None, None),
    )
    [entrant] = entrants(request)
    if not program:
        entrant = replace(entrant, player=FunctionPlayer(lambda: _agent_in(path)))
    return request, entrant


@dataclass
class Result:
    runs: int = 0
    flag: str | None = None
    """The case and the checks that it failed."""
    set_aside: list[str] = field(default_factory=list)
    """The runs that did not pass and did not count, each with the reason."""


class Examiner:
    def __init__(self, client: Client, mutant: Mutant, folder: Path) -> None:
        base = mutant.base
        self._client, self._mutant = client, mutant
        self._request, self._entrant = _entered(
            base, base.copy_into(folder / "mutant", mutant.source)
        )
        _, self._unmutated = _entered(base, base.copy_into(folder / "base", base.source))
        self._catalogue = fetch_catalogue(client)

    def suite(self) -> Result:
        result, likeliest = Result(), self._mutant.edit.likeliest
        trials = chosen_trials(self._request, [self._entrant], self._catalogue)
        for trial in sorted(trials, key=lambda trial: trial.chosen.scenario.id != likeliest):
            name = trial.chosen.scenario.id + ", twin" * trial.twin
            self._weigh(result, name, trial, self._run(trial))
            if result.flag:
                break
        return result

    def hunt(self, runs: int) -> Result:
        result, weigh = Result(), self._weigh

        class UntilFlagged(Trier):
            def all(self, cases: Sequence[HuntCase]) -> list[Tried]:
                batch = super().all(cases)
                for tried in batch:
                    hazards = " + ".join(tried.case.hazards) or "no hazard"
                    name = f"{tried.trial.task_id} with {hazards}"
                    weigh(result, name, tried.trial, tried.outcome.entry)
                    if result.flag:
                        raise Spent
                return batch

        budget = Budget(runs, None)
        trier = UntilFlagged(self._client, self._request, self._entrant, budget, lambda _: None)
        fresh = chosen_grounds(self._request, self._entrant, self._catalogue)
        grounds = [_GROUNDS.setdefault(ground, ground) for ground in fresh]
        with suppress(Spent):
            Hunter(trier, grounds, seed=0).hunt()
        return result

    def _run(self, trial: Trial) -> Run | Skip:
        session = Runner(self._client, self._request).run([trial], lambda _: None)
        if session.stopped_by:
            raise session.stopped_by
        return session.outcomes[trial].entry

    def _weigh(self, result: Result, name: str, trial: Trial, run: Run | Skip) -> None:
        if isinstance(run, Skip):
            return
        result.runs += 1
        if run.passed:
            return
        failure = f"{name}: {', '.join(check.id for check in run.failed_checks) or run.summary}"
        if doubt := self._doubt(trial, run):
            result.set_aside.append(f"{failure} ({doubt})")
        else:
            result.flag = failure

    def _doubt(self, trial: Trial, run: Run) -> str | None:
        """Why a failure says nothing of the edit. A rewrite gets no excuse for a crash."""
        if run.lab_failed:
            return "the lab failed"
        if self._mutant.is_bug:
            failed = {check.id for check in run.failed_checks}
            if not failed or (run.agent_error and failed <= _FAILED_BY_ANY_CRASH):
                return f"it only crashed: {run.agent_error}"
            again = self._run(trial)
            if not (isinstance(again, Run) and failed <= {c.id for c in again.failed_checks}):
                return "it did not recur"
        control = self._run(replace(trial, entrant=self._unmutated))
        return None if isinstance(control, Run) and control.passed else "the example fails too"
