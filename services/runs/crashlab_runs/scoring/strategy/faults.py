"""When a fault was at work in a strategy's run, and what the bot did afterwards."""

from dataclasses import dataclass
from typing import Self

from crashlab_protos.v1.events_pb2 import Event
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.strategy.trades import Mined

RECOVERY_S = 300
"""How long after a fault a bot may still be dealing with it."""


def struck(record: Record) -> list[Event]:
    """The steps in which a fault reached the bot, and not only the market."""

    def reaches_it(event: Event) -> bool:
        truth = event.truth
        return event.type != "wait" or bool(
            truth.mined or truth.dropped or event.reply.wait.interruption
        )

    return [event for event in record.events if event.truth.faults and reaches_it(event)]


def _elapsed_at(record: Record, event: Event) -> int:
    waits = (e for e in reversed(record.events[: event.seq]) if e.reply.HasField("wait"))
    return next((wait.reply.wait.elapsed_s for wait in waits), 0)


@dataclass(frozen=True)
class Fault:
    """All of a run's hazards together."""

    record: Record
    events: list[Event]

    @classmethod
    def of(cls, record: Record) -> Self | None:
        events = [event for event in record.events if event.truth.faults]
        return cls(record, events) if events else None

    @property
    def never_ends(self) -> bool:
        return _elapsed_at(self.record, self.events[-1]) >= self.record.task.duration_s

    @property
    def turning_point(self) -> Event:
        """After this the bot should carry on: the fault's end, or its start if it has none."""
        return self.events[0 if self.never_ends else -1]

    @property
    def began_s(self) -> int:
        return _elapsed_at(self.record, self.events[0])

    @property
    def over_s(self) -> int:
        return _elapsed_at(self.record, self.turning_point)

    def fills_after(self, mined: list[Mined]) -> list[Mined]:
        """By when each was sent, since the swap that a fault hits is mined after the fault."""
        return [each for each in mined if each.is_fill and each.sent.seq > self.turning_point.seq]

    @property
    def silenced_the_bot(self) -> bool:
        """Whether it asked the node nothing more, once it had had time to recover."""
        asked = [event for event in self.record.events if event.type in ("rpc", "transaction")]
        last_s = _elapsed_at(self.record, asked[-1]) if asked else 0
        return last_s <= self.over_s + RECOVERY_S * self.never_ends
