"""Putting on the record the calls that we failed or rate-limited, and so could not record.

Each becomes an event with an error and no request, so that no rule takes it for a swap or a look.
"""

from functools import partial

from crashlab_kit.clock import Clock
from crashlab_protos.v1.runs_pb2 import MissedCall, RecordMissedCallsRequest
from crashlab_runs.accounts.access import RunAuthorizer
from crashlab_runs.model import MISSED, Entry, Head
from crashlab_runs.outages.lost_time import failed_by_us, note_wait
from crashlab_runs.recorder import Recorder
from crashlab_runs.store.ledger import Ledger

_CLOCKS_DIFFER_MS = 100


class MissedCalls:
    def __init__(
        self, authorizer: RunAuthorizer, ledger: Ledger, recorder: Recorder, clock: Clock
    ) -> None:
        self._authorizer = authorizer
        self._ledger = ledger
        self._recorder = recorder
        self._clock = clock

    async def record(self, request: RecordMissedCallsRequest) -> None:
        now_ms = self._clock()
        for call in request.calls:
            attempt = partial(self._attempt, call, now_ms - call.age_ms)
            await self._recorder.in_turn(call.access.run_id, attempt)

    async def _attempt(self, call: MissedCall, at_ms: int) -> None:
        head = await self._authorizer.run_of_token(call.access.credential)
        if head is None or head.run_id != call.access.run_id:
            return
        event = self._recorder.next_event(head, MISSED, at_ms=at_ms)
        head = await self._recorder.expire(head, event)
        if head.is_open and await self._is_news(head, call, at_ms):
            note_wait(event, "held_ms", call.retry_after_ms)
            event.error.CopyFrom(call.error)
            await self._recorder.append(head, Entry(event))

    async def _is_news(self, head: Head, call: MissedCall, at_ms: int) -> bool:
        has_gone_on = head.last_at_ms > at_ms + _CLOCKS_DIFFER_MS
        # A bot that signs has done all its work by the time that its runner finishes for it.
        if has_gone_on or (call.is_finish and head.setup.world.choice.wallet):
            return False
        [last] = await self._ledger.events(head, after=head.seq - 1)
        return not failed_by_us(last)
