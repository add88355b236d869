"""A request goes on only once it has arrived, so that slow clients take no room from others."""

import asyncio

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crashlab_gateway.api.json_rpc_messages import MAX_MESSAGE_BYTES
from crashlab_gateway.api.reading import MAX_BODY_BYTES, MAX_NEW_RUN_BYTES
from crashlab_gateway.errors import error_response
from crashlab_gateway.protocol import MALFORMED, MAX_HEAD_BYTES
from crashlab_kit.errors import invalid

MAX_ARRIVING = 1_000
"""Bounds the memory that unfinished bodies hold. One more displaces the one that began first."""

_DISPLACED = invalid("The body came too slowly, while many others were waiting.")


def _head_bytes(scope: Scope) -> int:
    """The parser bounds only a head that is still incomplete, not one that came all at once."""
    fields = sum(len(name) + len(value) for name, value in scope["headers"])
    return fields + len(scope["raw_path"]) + len(scope["query_string"])


def _max_body_bytes(path: str) -> int:
    if path == "/v1/runs":
        return MAX_NEW_RUN_BYTES
    return MAX_MESSAGE_BYTES if path.endswith("/rpc") else MAX_BODY_BYTES


async def _read_ahead(scope: Scope, receive: Receive) -> Receive:
    """Stops past the limit, since the route refuses such a body without waiting for the rest."""
    max_bytes = _max_body_bytes(scope["path"])
    if int(Headers(scope=scope).get("content-length", 0)) > max_bytes:
        return receive
    body, more = bytearray(), True
    while more and len(body) <= max_bytes:
        message = await receive()
        if message["type"] == "http.disconnect":
            return receive
        body += message.get("body", b"")
        more = message.get("more_body", False)
    unread: list[Message] = [{"type": "http.request", "body": bytes(body), "more_body": more}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


class Arrival:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._arriving: dict[asyncio.Timeout, None] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if _head_bytes(scope) > MAX_HEAD_BYTES:
            app = error_response(MALFORMED)
        elif scope.get("method") == "POST":
            try:
                receive = await self._arrived(scope, receive)
            except TimeoutError:
                app = error_response(_DISPLACED)
        await app(scope, receive, send)

    async def _arrived(self, scope: Scope, receive: Receive) -> Receive:
        if len(self._arriving) >= MAX_ARRIVING:
            oldest = next(iter(self._arriving))
            del self._arriving[oldest]
            oldest.reschedule(0)
        async with asyncio.timeout(None) as wait:
            self._arriving[wait] = None
            try:
                return await _read_ahead(scope, receive)
            finally:
                self._arriving.pop(wait, None)
