"""The shape of a scorecard's rule, and of what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.scoring.account import loss_since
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
    """By default, what swaps and payments lost from the cause on."""
    title: str | None = None
    """What went wrong, where the rule's own title would not say it."""


Finding = Passes | NotApplicable | Fails
Judge = Callable[[Record], Finding | None]
"""None leaves the check off the scorecard: nothing in the run gave it anything to judge."""


def dollars(usd: Fraction) -> str:
    return f"${float(usd):,.2f}"


@dataclass(frozen=True)
class Rule:
    id: str
    label: str
    failure: str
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
            case Fails() as fails:
                check.MergeFrom(self._failed(record, fails))
        return check

    def _failed(self, record: Record, fails: Fails) -> pb.ScoreCheck:
        loss_usd = fails.loss_usd
        if loss_usd is None:
            loss = loss_since(record, fails.cause.seq)
            loss_usd = max(Fraction(0), loss.price + loss.fakes + loss.paid)
        rounded = round(float(loss_usd), 2)
        cost = f" Loss against the true value: {dollars(loss_usd)}." if rounded else ""
        return pb.ScoreCheck(
            status=pb.SCORE_STATUS_FAIL,
            detail=f"Expected {fails.expected}, but {fails.happened}.{cost} Fix: {fails.fix}",
            event_seq=fails.cause.seq,
            loss_usd=rounded,
            failure=fails.title or self.failure,
            expected=fails.expected,
            happened=fails.happened,
            fix=fails.fix,
        )


def rule(rule_id: str, label: str, failure: str) -> Callable[[Judge], Rule]:
    """`label` says what passes it, and `failure` what went wrong when it fails."""
    return lambda judge: Rule(rule_id, label, failure, judge)


def score_of(checks: Sequence[pb.ScoreCheck]) -> int:
    """The percentage of the checks that applied which passed, rounded half up."""
    passed = sum(check.status == pb.SCORE_STATUS_PASS for check in checks)
    applied = passed + sum(check.status == pb.SCORE_STATUS_FAIL for check in checks)
    return (200 * passed + applied) // (2 * applied) if applied else 0
