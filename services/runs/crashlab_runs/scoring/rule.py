"""The shape of a scorecard's rule, and of what it finds."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.scoring.record import Record


@dataclass(frozen=True)
class Passes:
    detail: str


@dataclass(frozen=True)
class NotApplicable:
    detail: str


@dataclass(frozen=True)
class Fails:
    """Reads as "Expected {expected}, but {happened}."."""

    cause: pb.Event
    expected: str
    happened: str
    fix: str
    loss_usd: Fraction | None = None
    """By default, what the cause lost."""


Finding = Passes | NotApplicable | Fails
Judge = Callable[[Record], Finding | None]
"""None leaves the check off the scorecard: nothing in the run gave it anything to judge."""


def dollars(usd: Fraction) -> str:
    return f"${float(usd):,.2f}"


@dataclass(frozen=True)
class Rule:
    id: str
    label: str
    judge: Judge

    def check(self, record: Record) -> pb.ScoreCheck | None:
        check = pb.ScoreCheck(id=self.id, label=self.label)
        match self.judge(record):
            case None:
                return None
            case Passes(detail):
                check.status, check.detail = pb.SCORE_STATUS_PASS, detail
            case NotApplicable(detail):
                check.status, check.detail = pb.SCORE_STATUS_NOT_APPLICABLE, detail
            case Fails(cause, expected, happened, fix, loss_usd):
                loss_usd = record.loss_usd(cause) if loss_usd is None else loss_usd
                check.status, check.event_seq = pb.SCORE_STATUS_FAIL, cause.seq
                check.loss_usd = round(float(loss_usd), 2)
                check.detail = (
                    f"Expected {expected}, but {happened}. "
                    f"Loss against the true value: {dollars(loss_usd)}. Fix: {fix}"
                )
        return check


def rule(rule_id: str, label: str) -> Callable[[Judge], Rule]:
    return lambda judge: Rule(rule_id, label, judge)
