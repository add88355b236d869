"""Server-sent event streams that end when the gateway stops or the service behind them fails."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress

from sse_starlette import EventSourceResponse, ServerSentEvent

from crashlab_kit.errors import ServiceError

_KEEP_ALIVE_S = 10
_STALLED_READER_S = 30


async def _until(
    stopping: asyncio.Event, messages: AsyncGenerator[ServerSentEvent, None]
) -> AsyncIterator[ServerSentEvent]:
    stop = asyncio.ensure_future(stopping.wait())
    pending = asyncio.ensure_future(anext(messages))
    try:
        # The reply has begun, so an error can only close it. The client resumes by Last-Event-ID.
        with suppress(StopAsyncIteration, ServiceError):
            while True:
                await asyncio.wait([pending, stop], return_when=asyncio.FIRST_COMPLETED)
                if not pending.done():
                    return
                yield pending.result()
                pending = asyncio.ensure_future(anext(messages))
    finally:
        stop.cancel()
        # Either way the service is told at once that nobody is reading.
        if not pending.cancel():
            await messages.aclose()


def event_stream(
    stopping: asyncio.Event, messages: AsyncGenerator[ServerSentEvent, None]
) -> EventSourceResponse:
    return EventSourceResponse(
        _until(stopping, messages), ping=_KEEP_ALIVE_S, send_timeout=_STALLED_READER_S, sep="\n"
    )
