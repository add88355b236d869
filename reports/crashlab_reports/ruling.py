"""What the report, the summary and the terminal open with: whether to ship, and why not."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from crashlab_reports.causes import Cause, causes, lost_usd
from crashlab_reports.results import Reason, Results, Run
from crashlab_reports.standings import failure_bound
from crashlab_reports.wording import counted, percent, usd

_WORDS = {True: "Passed", False: "Failed", None: "Not decided"}


def word_for(reason: Reason) -> str:
    return _WORDS[reason.passed]


@dataclass(frozen=True)
class Opening:
    results: Results

    @cached_property
    def agent_ids(self) -> list[str]:
        """Those that the gate held, or else the user's own, or else all."""
        if self.results.gate:
            return self.results.gate.agent_ids
        own = [agent.id for agent in self.results.agents if agent.kind == "external"]
        return own or list(dict.fromkeys(run.agent_id for run in self.results.runs))

    @cached_property
    def _judged(self) -> list[Run]:
        return [r for r in self.results.runs if r.agent_id in self.agent_ids and not r.lab_failed]

    @cached_property
    def failed(self) -> list[Run]:
        return [run for run in self._judged if not run.passed]

    @property
    def reasons(self) -> list[Reason]:
        return self.results.gate.reasons if self.results.gate else []

    @property
    def passed(self) -> bool | None:
        """None where the gate could not decide, or there was none."""
        if any(reason.passed is False for reason in self.reasons):
            return False
        return True if self.results.gate and self.results.gate.passed else None

    @property
    def headline(self) -> str:
        names = self.agent_ids
        who = names[0] if len(names) == 1 else counted(len(names), "agent")
        if self.results.gate:
            said = {True: "passed", False: "failed", None: "could not be fully tested"}
            return f"{who} {said[self.passed]}"
        if not self._judged:
            return "No run was scored"
        asked = sum(each.agent_id in names for each in self.results.asked_for)
        return f"{who} passed {len(self._judged) - len(self.failed):,} of {counted(asked, 'run')}"

    @property
    def loss(self) -> str | None:
        """Only over failures, since a run that passes also pays its fees and gas."""
        total, worst = lost_usd(self.failed), max(map(lost_usd, zip(self.failed)), default=0)
        at_risk = sum(run.at_risk_usd or 0 for run in self.failed)
        parts = []
        if total:
            most = f", up to {usd(worst)} in one" if usd(worst) != usd(total) else ""
            parts.append(f"lost {usd(total)}{most}")
        if at_risk:
            parts.append(f"traded {usd(at_risk)} that nobody asked for")
        runs = "failed run" if len(self.failed) == 1 else f"{len(self.failed):,} failed runs"
        return f"The {runs} {', and '.join(parts)}." if parts else None

    @property
    def tested(self) -> str | None:
        if not (runs := self._judged):
            return None
        scenarios, seeds = {run.scenario_id for run in runs}, {run.seed for run in runs}
        how = "signed transactions" if any(r.layer == "rpc" for r in runs) else "calls to the tools"
        text = (
            f"Tested {how} in {counted(len(runs), 'run')}: {counted(len(scenarios), 'scenario')} "
            f"on {counted(len(seeds), 'seed')}."
        )
        if coverage := self.results.coverage:
            ran, listed = coverage.scenarios_run, coverage.scenarios_in_catalogue
            text += f" That covers {ran:,} of the catalogue's {listed:,}."
            if not coverage.ran_twin_or_control:
                text += " No twin or control ran, so nothing shows that it acts when it should."
        if self.failed or len(self.agent_ids) > 1:
            return text
        bound = percent(failure_bound(0, len(runs)), up=True)
        return f"{text} With no failure in that many, the failure rate may still be {bound}."

    @cached_property
    def causes(self) -> list[Cause]:
        return causes(self.failed)

    @cached_property
    def other_causes(self) -> list[Cause]:
        """Those of the built-in agents that ran beside the user's."""
        return causes(run for run in self.results.runs if run.agent_id not in self.agent_ids)

    @cached_property
    def lab_faults(self) -> list[tuple[str, list[Run]]]:
        """Each thing that the lab lacked or got wrong, once, with the runs that it cost."""
        faults = defaultdict(list)
        for run in sorted(self.results.runs, key=lambda run: not run.gap):
            if run.lab_failed:
                faults[run.gap or run.summary].append(run)
        return [(_lab_fault(text, runs), runs) for text, runs in faults.items()]


def _lab_fault(text: str, runs: list[Run]) -> str:
    what = "lacked something" if runs[0].gap else "failed"
    count = counted(len(runs), "run")
    return f"The lab {what} in {count}, which does not count against the agent. {text}"
