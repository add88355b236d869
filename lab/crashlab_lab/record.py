"""A played run as results.json holds it."""

import re
from typing import Any

from crashlab import ScoreCheck
from crashlab_lab.masking import Mask
from crashlab_lab.plan.trials import Trial
from crashlab_lab.play.attribution import attribute, evidence_id
from crashlab_lab.play.players import Played
from crashlab_reports.results import Check, Run
from crashlab_reports.story.run import as_run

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


def record(trial: Trial, played: Played, mask: Mask, **more: Any) -> Run:
    report = played.report
    assert report.scorecard, "a player brings an ended run"
    checks = [_check(check, trial, played, mask) for check in report.scorecard.checks]
    told = as_run(report.model_dump(mode="json"))
    run = told.model_copy(
        update={
            **trial.identity,
            "agent_error": played.error or told.agent_error,
            "checks": checks,
            "attribution": next((check.attribution for check in checks if check.attribution), None),
            "llm_usage": played.usage or played.notes.usage,
            "output": played.output,
            "fence": played.fence,
            **more,
        }
    )
    if gap := report.scorecard.gap or played.gap:
        run = run.model_copy(
            update={"verdict": "error", "cause": "lab", "summary": gap, "gap": gap}
        )
    if played.excuse:
        excused = {"verdict": "error", "cause": "lab", "summary": played.excuse}
        run = run.model_copy(update=excused | {"agent_error": None})
    return Run.model_validate_json(without_quote_suffixes(run.model_dump_json()))
