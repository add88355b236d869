"""The one way in which a run grows: one entry at a time, each committed before it is answered."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from itertools import product
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

import structlog

from crashlab_kit.clock import Clock
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.stalls import Period, covered_ms
from crashlab_kit.telemetry.metrics import RUNS_ENDED, RUNS_SPOILED
from crashlab_protos.json_form import enum_numbers, enum_text
from crashlab_protos.v1.events_pb2 import CAUSE_LAB, Event, Grade, Report, Verdict
from crashlab_protos.v1.tools_pb2 import Error
from crashlab_runs.model import KEY_REVOKED, TIMEOUT, Entry, Head, RunRef
from crashlab_runs.outages.lost_time import deadline_ms, note_wait
from crashlab_runs.outages.uptime import Uptime
from crashlab_runs.report import build_report
from crashlab_runs.store.ledger import Ledger, Overtaken

T = TypeVar("T")

log = structlog.get_logger()

_MAX_EVENTS, _MAX_EVENTS_OF_A_STRATEGY = 10_000, 60_000
_MAX_ATTEMPTS = 20
_DEADLINE = Error(code="deadline", message="The deadline passed before the agent finished.")
_DEADLINE_AFTER_OUTAGE = Error(
    code="deadline",
    message="The deadline passed, and the lab was down after the agent's last call.",
)
_KEY_REVOKED = Error(code=KEY_REVOKED, message="The API key that opened the run was revoked.")


class Appended(NamedTuple):
    head: Head
    report: Report | None
    """Set when the run is now over."""


class Recorder:
    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger = ledger
        self._clock = clock
        self.uptime = Uptime(clock)
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        for ending in product(enum_numbers(Verdict.DESCRIPTOR), enum_numbers(Grade.DESCRIPTOR)):
            RUNS_ENDED.labels(*ending)

    async def in_turn(self, run_id: str, attempt: Callable[[], Awaitable[T]]) -> T:
        """Run work that reads a run's head and appends to it, afresh if a replica got in first."""
        # The ledger alone would keep order, but parallel calls would spend their time retrying.
        async with self._locks.setdefault(run_id, asyncio.Lock()):
            for _ in range(_MAX_ATTEMPTS):
                try:
                    return await attempt()
                except Overtaken:
                    continue
        raise ServiceError(Code.UNAVAILABLE, "Too many calls are racing on this run. Try again.")

    def next_event(
        self, head: Head, event_type: str, stalls: Iterable[Period] = (), at_ms: int | None = None
    ) -> Event:
        """`stalls` are those of the call's way here."""
        # Replicas' clocks differ a little, and a run's time must not go backwards.
        at_ms = max(at_ms or self._clock(), head.last_at_ms)
        event = Event(seq=head.seq + 1, type=event_type, at=at_ms)
        stalls = [*stalls, *self.uptime.downtime()]
        note_wait(event, "stalled_ms", covered_ms(stalls, Period(head.last_at_ms, at_ms)))
        # A bot that signs may log our failure and exit, which its runner turns into a finish.
        signs = head.setup.world.choice.wallet
        if event_type == "abort" or (event_type == "finish" and signs):
            event.after_outage = self.may_have_missed_calls(head)
        return event

    def may_have_missed_calls(self, head: Head) -> bool:
        return not self.uptime.unbroken_since(head.last_at_ms)

    async def append(self, head: Head, entry: Entry) -> Appended:
        after, report = head.after(entry), None
        if entry.event.HasField("request"):
            note_wait(entry.event, "held_ms", self._clock() - entry.event.at)
        if not after.is_open:
            report = await build_report(after, [*await self._ledger.events(head), entry.event])
        try:
            await self._ledger.append(after, entry, report)
        except ServiceError as error:
            if error.code is Code.UNAVAILABLE:
                self.uptime.write_failed()
            raise
        self.uptime.wrote()
        if report:
            verdict = enum_text(Verdict.DESCRIPTOR, report.verdict)
            grade = enum_text(Grade.DESCRIPTOR, report.scorecard.verdict)
            RUNS_ENDED.labels(verdict, grade).inc()
            RUNS_SPOILED.inc(report.scorecard.cause == CAUSE_LAB and not head.key_revoked)
            log.info("run_ended", run_id=head.run_id, verdict=verdict, grade=grade)
        return Appended(after, report)

    def _limit_reached(self, head: Head, now_ms: int) -> Error | None:
        if not head.is_open:
            return None
        if head.key_revoked:
            return _KEY_REVOKED
        most = _MAX_EVENTS_OF_A_STRATEGY if head.setup.context.task.duration_s else _MAX_EVENTS
        if head.seq >= most - 1:
            return Error(code="event_limit", message=f"The run reached {most:,} events.")
        if now_ms <= head.deadline_ms:
            return None
        return _DEADLINE_AFTER_OUTAGE if self.may_have_missed_calls(head) else _DEADLINE

    async def expire(self, head: Head, coming: Event) -> Head:
        """End the run if it is past a limit when an event comes. The caller has the run's turn."""
        if head.is_open and coming.at > head.deadline_ms:
            later_ms = deadline_ms([*await self._ledger.events(head), coming])
            if coming.at <= later_ms:
                head = replace(head, deadline_ms=later_ms)
                await self._ledger.postpone(head)
        limit = self._limit_reached(head, coming.at)
        if limit is None:
            return head
        at_ms = max(min(coming.at, head.deadline_ms), head.last_at_ms)
        timeout = Event(seq=head.seq + 1, type=TIMEOUT, at=at_ms, error=limit)
        timeout.after_outage = limit is _DEADLINE_AFTER_OUTAGE
        return (await self.append(head, Entry(timeout))).head

    async def settled(self, head: Head) -> Head:
        """The head, once any timeout that is due has been recorded."""
        if self._limit_reached(head, self._clock()) is None:
            return head
        return await self.settle(head.ref) or head

    async def settle(self, run: RunRef) -> Head | None:
        async def attempt() -> Head | None:
            head = await self._ledger.head(run)
            if head is None:
                return None
            now = self.next_event(head, TIMEOUT)
            # The agent has probably given up by now, and the timeout will not count against it.
            if self.may_have_missed_calls(head):
                now.ClearField("stalled_ms")
            return await self.expire(head, now)

        return await self.in_turn(run.run_id, attempt)
