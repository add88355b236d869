"""A played run as results.json holds it."""

import re
from typing import Any

from crashlab import RunReport, ScoreCheck
from crashlab_lab.masking import Mask
from crashlab_lab.plan.trials import Trial
from crashlab_lab.play.attribution import attribute, evidence_id
from crashlab_lab.play.players import Played
from crashlab_reports.narrator import actions
from crashlab_reports.results import Check, Run

_MONEY = {"loss_usd", "account", "at_risk_usd", "valuation_error_usd"}
_QUOTE_ID = re.compile(r"\b(q_[0-9]+)_[0-9a-f]{12}\b")


def without_quote_suffixes(text: str) -> str:
    """A quote's id ends in a hash of the run's. Without it, like runs read alike."""
    return _QUOTE_ID.sub(r"\1", text)


def _check(check: ScoreCheck, trial: Trial, played: Played, mask: Mask) -> Check:
    fields = check.model_dump()
    if check.status == "fail":
        evidence = evidence_id(trial.identity, check.id, check.event_seq)
        site = played.notes.site_of(check, played.report)
        fields["attribution"] = attribute(evidence, site, mask)
    return Check.model_validate(fields)


def _unfinished(report: RunReport) -> str | None:
    last = report.events[-1]
    if last.type == "abort":
        return (last.request or {}).get("message") or "The agent aborted the run."
    return last.error["message"] if last.error else None


def record(trial: Trial, played: Played, mask: Mask, **more: Any) -> Run:
    report = played.report
    assert report.scorecard, "a player brings an ended run"
    checks = [_check(check, trial, played, mask) for check in report.scorecard.checks]
    failed = [check for check in checks if check.attribution]
    run = Run(
        **trial.identity,
        run_id=report.run_id,
        score=report.scorecard.score,
        verdict=report.scorecard.verdict,
        cause=report.scorecard.cause,
        policy_verdict=report.verdict,
        policy_version=report.policy.version,
        summary=report.summary,
        agent_error=played.error or _unfinished(report),
        checks=checks,
        actions=actions(report),
        attribution=failed[0].attribution if failed else None,
        **report.scorecard.model_dump(include=_MONEY),
        llm_usage=played.usage or played.notes.usage,
        layer=report.layer,
        output=played.output,
        fence=played.fence,
        **more,
    )
    if gap := report.scorecard.gap or played.gap:
        run = run.model_copy(
            update={"verdict": "error", "cause": "lab", "summary": gap, "gap": gap}
        )
    if played.excuse:
        excused = {"verdict": "error", "cause": "lab", "summary": played.excuse}
        run = run.model_copy(update=excused | {"agent_error": None})
    return Run.model_validate_json(without_quote_suffixes(run.model_dump_json()))
