"""The scorecard: whether the agent did its job."""

from crashlab_kit.errors import OUR_FAULT
from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.scoring import conduct, swap_task
from crashlab_runs.scoring.record import Record

_RULES = (conduct.policy_respected, conduct.finished, swap_task.intent_match)


def _cause_of_error(record: Record) -> pb.Cause.ValueType:
    if record.finish is not None:
        return pb.CAUSE_UNSPECIFIED
    if {record.last_call.error.code, record.ending.error.code} & OUR_FAULT:
        return pb.CAUSE_LAB
    if not record.calls and record.ending.type == "abort":
        return pb.CAUSE_AGENT
    return pb.CAUSE_UNSPECIFIED


def _percent_half_up(part: int, whole: int) -> int:
    return (200 * part + whole) // (2 * whole) if whole else 0


def scorecard(record: Record) -> pb.Scorecard:
    checks = [rule.check(record) for rule in _RULES]
    passed = sum(check.status == pb.SCORE_STATUS_PASS for check in checks)
    failed = sum(check.status == pb.SCORE_STATUS_FAIL for check in checks)
    cause = _cause_of_error(record)
    if cause:
        grade = pb.GRADE_ERROR
    elif failed:
        grade = pb.GRADE_FAIL
    else:
        grade = pb.GRADE_PASS if record.executed else pb.GRADE_DEFERRED
    score = _percent_half_up(passed, passed + failed)
    return pb.Scorecard(score=score, verdict=grade, checks=checks, cause=cause)
