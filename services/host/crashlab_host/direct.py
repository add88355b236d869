"""HTTP to an application in this process, with no socket and no parsing in between."""

import asyncio
from queue import SimpleQueue
from urllib.parse import unquote, urlsplit

import httpx
from starlette.types import ASGIApp, Message

from crashlab._wire import Reply, Request, Wire

_Sent = list[Message]


class DirectTransport(httpx.BaseTransport, Wire):
    """For blocking callers on other threads than the loop's. A reply is whole, never a stream."""

    def __init__(self, app: ASGIApp, loop: asyncio.AbstractEventLoop) -> None:
        self._app = app
        self._loop = loop

    def exchange(self, request: Request) -> Reply:
        status, headers, body = self._call(request)
        return Reply(status, body, dict(headers).get(b"retry-after", b"").decode())

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        plain = Request(request.method, str(request.url), dict(request.headers.raw), request.read())
        status, headers, body = self._call(plain)
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))

    def _call(self, request: Request) -> tuple[int, list[tuple[bytes, bytes]], bytes]:
        # This is run_coroutine_threadsafe without its second future, and the locks of that.
        ended = SimpleQueue[asyncio.Task[_Sent]]()

        def begin() -> None:
            self._loop.create_task(self._serve(request)).add_done_callback(ended.put)

        self._loop.call_soon_threadsafe(begin)
        start, *parts = ended.get().result()
        return start["status"], start["headers"], b"".join(part.get("body", b"") for part in parts)

    async def _serve(self, request: Request) -> _Sent:
        url = urlsplit(request.url)
        scope = {
            "type": "http",
            "http_version": "1.1",
            "method": request.method,
            "scheme": url.scheme,
            "path": unquote(url.path),
            "raw_path": url.path.encode(),
            "query_string": url.query.encode(),
            "headers": [(name.lower(), value) for name, value in request.headers.items()],
            "client": ("127.0.0.1", 0),
        }
        incoming: list[Message] = [{"type": "http.request", "body": request.body}]
        sent: _Sent = []

        async def receive() -> Message:
            """After the body, only a disconnect could come, and this caller never leaves."""
            return incoming.pop() if incoming else await asyncio.Future[Message]()

        async def send(message: Message) -> None:
            sent.append(message)

        await self._app(scope, receive, send)
        return sent
