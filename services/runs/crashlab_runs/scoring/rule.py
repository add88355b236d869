"""The shape of a scorecard's rule, and of what it finds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.scoring.record import Record


class Finding(NamedTuple):
    status: pb.ScoreStatus.ValueType
    detail: str
    event_seq: int | None = None


def passes(detail: str) -> Finding:
    return Finding(pb.SCORE_STATUS_PASS, detail)


def fails(cause: pb.Event, detail: str) -> Finding:
    return Finding(pb.SCORE_STATUS_FAIL, detail, cause.seq)


def not_applicable(detail: str) -> Finding:
    return Finding(pb.SCORE_STATUS_NOT_APPLICABLE, detail)


Judge = Callable[[Record], Finding]


@dataclass(frozen=True)
class Rule:
    id: str
    label: str
    judge: Judge

    def check(self, record: Record) -> pb.ScoreCheck:
        return pb.ScoreCheck(id=self.id, label=self.label, **self.judge(record)._asdict())


def rule(rule_id: str, label: str) -> Callable[[Judge], Rule]:
    return lambda judge: Rule(rule_id, label, judge)
