"""Why runs did not pass, with those that one change would mend put together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from crashlab_reports.results import Attribution, Check, Run


def failures(run: Run) -> list[Check]:
    """The dearest first, and otherwise in order, since later ones mostly follow from the first."""
    checks = [] if run.lab_failed else run.failed_checks
    return sorted(checks, key=lambda check: -round(check.loss_usd or 0, 2))


def lead_check(run: Run) -> Check | None:
    return next(iter(failures(run)), None)


def check_title(check: Check) -> str:
    """A label says what a check requires, so over a failure it would read as a pass."""
    if check.status == "fail":
        return check.failure or f"Failed the check {check.id}"
    return check.label or check.id


def finding(check: Check) -> str:
    """What a check saw, without its fix. A check that 0.1.0 stored has them in one text."""
    return f"Expected {check.expected}, but {check.happened}." if check.happened else check.detail


def headline(run: Run) -> str:
    """What became of a run, in a line."""
    if run.lab_failed:
        return "The lab lacked what the agent needed" if run.gap else "The lab failed"
    if run.verdict == "error" and run.agent_error:
        return "The agent stopped before it did anything"
    if check := lead_check(run):
        return check_title(check)
    if run.passed:
        return "Rightly declined" if run.verdict == "deferred" else "Passed every check"
    return run.summary


def policy_note(run: Run) -> str | None:
    """Why the policy's verdict differs from the scorecard's, where it seems to."""
    if run.verdict == "fail" and run.policy_verdict == "passed":
        return (
            "The policy allowed this. It only holds each order to the limits, and knows neither "
            "the task nor the true market."
        )
    if run.verdict == "fail" and run.policy_verdict == "stopped":
        return "The policy had nothing to refuse, since the agent made no order."
    if run.passed and run.policy_verdict in ("blocked", "failed"):
        return f"{run.summary} The scorecard does not hold that against the agent here."
    return None


def lost_usd(runs: Iterable[Run]) -> float:
    """To the cent. A gain in one run makes up for no loss in another."""
    return sum(max(0, round(run.loss_usd or 0, 2)) for run in runs)


@dataclass(frozen=True)
class Cause:
    runs: list[Run]
    """One agent's, worst loss first."""

    @property
    def worst(self) -> Run:
        return self.runs[0]

    @property
    def title(self) -> str:
        return headline(self.worst)

    @property
    def check(self) -> Check | None:
        return lead_check(self.worst)

    @property
    def site(self) -> Attribution | None:
        return _site(self.worst)

    @property
    def cases(self) -> list[list[Run]]:
        """The runs of each case, a hazard and its twin apart."""
        cases = defaultdict(list)
        for run in self.runs:
            cases[run.scenario_id, run.task_id, run.twin].append(run)
        return list(cases.values())


def _site(run: Run) -> Attribution | None:
    check = lead_check(run)
    return (check.attribution or run.attribution) if check else None


def _cause_of(run: Run) -> Hashable:
    check, site = lead_check(run), _site(run)
    what = (check.id, check.fix) if check else run.agent_error or run.summary
    return run.agent_id, headline(run), what, site and site.file and (site.file, site.line)


def _stakes(run: Run) -> tuple[float, float]:
    return lost_usd([run]), run.at_risk_usd or 0


def causes(runs: Iterable[Run]) -> list[Cause]:
    """Of the runs that count against their agents, worst loss first."""
    groups = defaultdict(list)
    failed = (run for run in runs if not (run.passed or run.lab_failed))
    for run in sorted(failed, key=_stakes, reverse=True):
        groups[_cause_of(run)].append(run)
    return [Cause(own) for own in groups.values()]
