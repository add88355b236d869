"""The time that the lab cost an agent. It ages no quote, and it moves the deadline back."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from crashlab_kit.errors import OUR_FAULT
from crashlab_kit.stalls import NOTICEABLE_MS, Period, covered_ms
from crashlab_protos.v1.events_pb2 import Event
from crashlab_runs.model import MISSED

_PATIENCE_MS = 70_000
"""How long a run waits for an agent that we turned away: longer than any Retry-After of ours."""


def failed_by_us(event: Event) -> bool:
    return event.type == MISSED or event.error.code in OUR_FAULT


def note_wait(event: Event, field: str, wait_ms: int) -> None:
    if wait_ms >= NOTICEABLE_MS:
        setattr(event, field, min(wait_ms, 2**32 - 1))


def lost_periods(events: Sequence[Event]) -> Iterator[Period]:
    for before, event in pairwise(events):
        yield Period(before.at, before.at + before.held_ms)
        yield Period(event.at - event.stalled_ms, event.at)
        # All of an agent's back-off counts as ours, since our failure caused it.
        if failed_by_us(before):
            came_back = event.HasField("request")
            yield Period(
                before.at, event.at if came_back else min(event.at, before.at + _PATIENCE_MS)
            )


def lost_ms(events: Sequence[Event]) -> int:
    """Between the first of these events and the last."""
    return covered_ms(lost_periods(events), Period(events[0].at, events[-1].at))


def deadline_ms(events: Sequence[Event]) -> int:
    """A run's deadline, moved back by the time that the lab has cost it. Takes all its events."""
    start = events[0]
    return start.at + 1_000 * start.reply.context.policy.deadline_seconds + lost_ms(events)
