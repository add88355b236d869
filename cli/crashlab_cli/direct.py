"""HTTP to an application in this process, with no socket and no parsing in between."""

import asyncio

import httpx
from starlette.types import ASGIApp, Message


class DirectTransport(httpx.BaseTransport):
    """For blocking callers on other threads than the loop's. A reply is whole, never a stream."""

    def __init__(self, app: ASGIApp, loop: asyncio.AbstractEventLoop) -> None:
        self._app = app
        self._loop = loop

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        exchange = self._exchange(request, request.read())
        start, *parts = asyncio.run_coroutine_threadsafe(exchange, self._loop).result()
        body = httpx.ByteStream(b"".join(part.get("body", b"") for part in parts))
        return httpx.Response(start["status"], headers=start["headers"], stream=body)

    async def _exchange(self, request: httpx.Request, body: bytes) -> list[Message]:
        url = request.url
        scope = {
            "type": "http",
            "http_version": "1.1",
            "method": request.method,
            "scheme": url.scheme,
            "path": url.path,
            "raw_path": url.raw_path.partition(b"?")[0],
            "query_string": url.query,
            "headers": [(name.lower(), value) for name, value in request.headers.raw],
            "client": ("127.0.0.1", 0),
        }
        incoming = asyncio.Queue[Message]()
        incoming.put_nowait({"type": "http.request", "body": body})
        sent: list[Message] = []

        async def send(message: Message) -> None:
            sent.append(message)

        await self._app(scope, incoming.get, send)
        return sent
