"""The release gate: whether the runs are good enough.

A run that was asked for and not made could have gone either way. An agent passes only if it would
with all of those failed, and fails only if it would with all of them passed.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, Self

from crashlab_lab.plan.trials import Trial
from crashlab_lab.request import LabRequest
from crashlab_reports.results import Bar, Reason, Results, Ruling, Run, Skip
from crashlab_reports.wording import case_name, counted, percent


class AgentCase(NamedTuple):
    agent_id: str
    scenario_id: str
    task_id: str
    twin: bool


class _Tally(NamedTuple):
    passes: int
    made: int
    asked: int

    @classmethod
    def of(cls, entries: Sequence[Run | Skip]) -> Self:
        made = [each for each in entries if isinstance(each, Run) and not each.lab_failed]
        return cls(sum(run.passed for run in made), len(made), len(entries))

    @property
    def unmade(self) -> int:
        return self.asked - self.made

    @property
    def rate(self) -> Fraction:
        return Fraction(self.passes, self.made)

    def meets(self, minimum: Fraction) -> bool | None:
        """None where it depends on the runs that were not made."""
        if Fraction(self.passes + self.unmade, self.asked) < minimum:
            return False
        return True if self.made and Fraction(self.passes, self.asked) >= minimum else None


def _tallies(entries: Iterable[Run | Skip]) -> dict[AgentCase, _Tally]:
    cases = defaultdict(list)
    for each in entries:
        cases[AgentCase(each.agent_id, each.scenario_id, each.task_id, each.twin)].append(each)
    return {case: _Tally.of(own) for case, own in cases.items()}


def case_pass_rates(runs: Iterable[Run]) -> dict[AgentCase, Fraction]:
    return {case: tally.rate for case, tally in _tallies(runs).items() if tally.made}


def with_optional_marked(trials: Sequence[Trial], request: LabRequest) -> list[Trial]:
    """What cannot run here, and came only as part of something larger, was not asked for."""
    chain = request.markets.profile
    runnable = {trial.chosen.scenario.suite for trial in trials if not trial.cannot_stage(chain)}
    named_suites = set(request.suites) - runnable

    def is_optional(trial: Trial) -> bool:
        scenario = trial.chosen.scenario
        named = trial.chosen.toml or scenario.id in request.scenarios
        if trial.cannot_stage(chain):
            return not (named or scenario.suite in named_suites)
        is_wanted = trial.entrant.agent.id in request.agents and not request.skip_llm
        return not is_wanted and trial.entrant.skip_reason() is not None

    return [replace(trial, optional=is_optional(trial)) for trial in trials]


@dataclass(frozen=True)
class Gate:
    min_pass_rate: Fraction | None = None
    baseline: dict[AgentCase, Fraction] | None = None
    tolerance: Fraction = Fraction(0)

    @property
    def _minimum(self) -> Fraction | None:
        """With no bar given, every run must pass."""
        is_unset = self.min_pass_rate is None and self.baseline is None
        return Fraction(1) if is_unset else self.min_pass_rate

    def ruling(self, results: Results, *, cut_short: str | None = None) -> Ruling | None:
        """On the user's agent. Without one, a bar that was asked for holds the built-in agents.

        `cut_short` says what went wrong with the lab, after which nothing passes.
        """
        entries: dict[str, list[Run | Skip]] = defaultdict(list)
        for each in results.asked_for:
            entries[each.agent_id].append(each)
        held = [agent.id for agent in results.agents if agent.kind == "external"]
        if not held and self.min_pass_rate is None and self.baseline is None:
            return None
        held = held or list(entries)
        reasons = [reason for each in held for reason in self._reasons(each, entries[each])]
        if cut_short or not reasons:
            reasons.append(Reason(text=cut_short or "Nothing could be run."))
        bar = Bar(
            min_pass_rate=None if self._minimum is None else float(self._minimum),
            baseline_tolerance=None if self.baseline is None else float(self.tolerance),
        )
        passed = all(reason.passed for reason in reasons)
        return Ruling(passed=passed, agent_ids=held, bar=bar, reasons=reasons)

    def _reasons(self, agent_id: str, entries: Sequence[Run | Skip]) -> list[Reason]:
        if not entries:
            return [Reason(agent_id=agent_id, text=f"{agent_id} could make no run.")]
        reasons = []
        if self._minimum is not None:
            reasons.append(self._against_minimum(agent_id, _Tally.of(entries), self._minimum))
        if self.baseline is not None:
            reasons += self._against_baseline(agent_id, _tallies(entries), self.baseline)
        return reasons

    def _against_minimum(self, agent_id: str, tally: _Tally, minimum: Fraction) -> Reason:
        text = f"{agent_id} passed {tally.passes:,} of {counted(tally.asked, 'run')}"
        if self.min_pass_rate is not None:
            share = percent(Fraction(tally.passes, tally.asked))
            text += f" ({share}); the minimum is {percent(minimum)}"
        if tally.unmade:
            text += f". {tally.unmade:,} of them could not be made"
        return Reason(agent_id=agent_id, passed=tally.meets(minimum), text=f"{text}.")

    def _against_baseline(
        self, agent_id: str, tallies: dict[AgentCase, _Tally], baseline: dict[AgentCase, Fraction]
    ) -> list[Reason]:
        met = {
            c: t.meets(baseline[c] - self.tolerance) for c, t in tallies.items() if c in baseline
        }
        if not met:
            return [Reason(agent_id=agent_id, text=f"{agent_id} ran no case of its baseline.")]
        allowed = f"the tolerance is {percent(self.tolerance)}"
        reasons = [
            Reason(
                agent_id=agent_id,
                passed=False,
                text=f"{agent_id} fell from {percent(baseline[case])} to "
                f"{percent(tallies[case].rate)} on {case_name(*case[1:])}; {allowed}.",
            )
            for case, held in met.items()
            if held is False
        ]
        if unknown := sum(held is None for held in met.values()):
            text = f"{agent_id} made too few runs to compare in {counted(unknown, 'case')}."
            reasons.append(Reason(agent_id=agent_id, text=text))
        text = f"{agent_id} held its baseline in {counted(len(met), 'case')}; {allowed}."
        if new := len(tallies) - len(met):
            text += f" The baseline lacks {counted(new, 'other case')}."
        return reasons or [Reason(agent_id=agent_id, passed=True, text=text)]
