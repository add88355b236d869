"""A run's events as they happen. Hints say when to look, and the ledger says what is new."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from crashlab_kit.errors import Code, ServiceError
from crashlab_protos.v1.runs_pb2 import RunAccess, WatchEventsRequest, WatchEventsResponse
from crashlab_runs.model import Head
from crashlab_runs.report import as_shown
from crashlab_runs.store.changes import Changes
from crashlab_runs.store.ledger import Ledger

_EVENTS_PER_MESSAGE = 200
_POLL_S = 15
"""How long a stream can lag when the hint that a run has changed is lost."""
_READS_AT_ONCE = 4
"""When thousands of streams wake together, tool calls must not queue up behind them all."""


class Watcher:
    def __init__(
        self, ledger: Ledger, changes: Changes, admit: Callable[[RunAccess], Awaitable[Head]]
    ) -> None:
        self._ledger = ledger
        self._changes = changes
        self._admit = admit
        self._reading = asyncio.Semaphore(_READS_AT_ONCE)

    async def watch(self, request: WatchEventsRequest) -> AsyncIterator[WatchEventsResponse]:
        seen = request.after_seq
        with self._changes.watching(request.access.run_id) as changed:
            news = await self._news(request.access, seen)
            yield news  # Even if empty: it tells the caller that the stream is open.
            while not news.last:
                seen += len(news.events)
                if len(news.events) < _EVENTS_PER_MESSAGE:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(changed.wait(), _POLL_S)
                async with self._reading:
                    changed.clear()
                    news = await self._news_if_reachable(request.access, seen)
                if news.events or news.last:
                    yield news

    async def _news(self, access: RunAccess, seen: int) -> WatchEventsResponse:
        head = await self._admit(access)
        events = await self._ledger.events(head, seen, seen + _EVENTS_PER_MESSAGE)
        last = seen + len(events) >= head.seq and not head.is_open
        return WatchEventsResponse(events=as_shown(head, events), last=last)

    async def _news_if_reachable(self, access: RunAccess, seen: int) -> WatchEventsResponse:
        """An open stream outlasts an outage, since a browser that gets a 503 never comes back."""
        try:
            return await self._news(access, seen)
        except ServiceError as error:
            if error.code is not Code.UNAVAILABLE:
                raise
            return WatchEventsResponse()
