"""HTTP/1.1 on the wire, where a request can be wrong or slow before any route sees it.

The parser is h11. The faster httptools puts no bound on headers, and drops the body of a request
that offers to upgrade to HTTP/2, as Java's standard client does unasked.
"""

import asyncio
from collections.abc import Callable

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from crashlab_gateway.errors import error_response
from crashlab_kit.errors import ServiceError, invalid

MAX_HEAD_BYTES = 64 * 1024
PATIENCE_S = 30
"""For a request to arrive whole, and for a client to read any more of its reply."""
IDLE_S = 75
"""Longer than any client's, so that we never close a connection as it is being reused."""

MALFORMED = invalid(
    f"The request is not valid HTTP/1.1, or its headers are over {MAX_HEAD_BYTES // 1024} KB."
)


class Http(H11Protocol):
    _on_silence: Callable[[], None] | None = None
    _reading_timer: asyncio.TimerHandle | None = None
    _writing_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time_the_client()

    def handle_events(self) -> None:
        super().handle_events()
        self._time_the_client()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._time_the_reader()

    def resume_writing(self) -> None:
        super().resume_writing()
        _cancel(self._writing_timer)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        _cancel(self._reading_timer, self._writing_timer)

    def send_400_response(self, msg: str) -> None:
        self._refuse(MALFORMED)

    def _time_the_client(self) -> None:
        """A request's time runs from its first byte, so that a trickle does not extend it."""
        state = self.conn.their_state
        on_silence: Callable[[], None] | None
        if state not in (h11.IDLE, h11.SEND_BODY) or self.transport.get_protocol() is not self:
            on_silence, seconds = None, 0  # It is our turn, or this is now a WebSocket.
        elif state is h11.SEND_BODY or self.conn.trailing_data[0]:
            on_silence, seconds = self._refuse_as_slow, PATIENCE_S
        else:
            on_silence, seconds = self.transport.close, IDLE_S
        if on_silence != self._on_silence:
            _cancel(self._reading_timer)
            self._on_silence = on_silence
            self._reading_timer = self.loop.call_later(seconds, on_silence) if on_silence else None

    def _time_the_reader(self, unsent_before: int | None = None) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent == unsent_before:
            self.transport.abort()
        elif unsent:
            self._writing_timer = self.loop.call_later(PATIENCE_S, self._time_the_reader, unsent)

    def _refuse_as_slow(self) -> None:
        self._refuse(invalid(f"The request did not arrive whole within {PATIENCE_S} s."))

    def _refuse(self, error: ServiceError) -> None:
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):  # No other reply has begun.
            reply = error_response(error)
            headers = [*reply.raw_headers, (b"connection", b"close")]
            head = h11.Response(status_code=400, reason="Bad Request", headers=headers)
            self.transport.write(self.conn.send(head) + bytes(reply.body))
            if self.cycle:
                self.cycle.disconnected = True
        self.transport.close()


def _cancel(*timers: asyncio.TimerHandle | None) -> None:
    for timer in filter(None, timers):
        timer.cancel()
