"""The requests that a bot has in flight. While there is any, its time is not skipped.

A thread that blocks for an answer is simply not waiting in a way that we skip. This is for the
rest: an event loop's requests, and a WebSocket's reader, which blocks though nothing was asked.
"""

from __future__ import annotations

import select
from weakref import WeakSet

from . import waiting, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PATIENCE_S = 5
"""Where no protocol says that an answer will come, it is waited for this long, in real time."""

_requests: dict[object, Callable[[], bool]] = {}
"""From each to the question whether it goes on."""
_clients: WeakSet[Any] = WeakSet()
_websockets: WeakSet[Any] = WeakSet()


def any_request() -> bool:
    for request, goes_on in [*_requests.items()]:
        if goes_on():
            return True
        if _requests.get(request) is goes_on:
            _requests.pop(request, None)
    return False


def _expect_answer(connection: Any) -> None:
    """A client that has spoken last, to a database or on a WebSocket, expects an answer."""
    until_s = waiting.real_s() + _PATIENCE_S

    def goes_on() -> bool:
        if waiting.real_s() > until_s:
            _clients.discard(connection)  # Its peer only listens.
        return connection in _clients

    if connection in _clients:
        waiting.activity += 1
        _requests[connection] = goes_on


def _writing(write: Callable[..., Any]) -> Callable[..., Any]:
    def writing(connection: Any, data: Any, *rest: Any) -> Any:
        is_get = isinstance(data, (bytes, bytearray)) and data.startswith(b"GET ")
        if is_get and b"upgrade: websocket" in data.lower():
            _websockets.add(connection)
        _expect_answer(connection)
        return write(connection, data, *rest)

    return writing


def _reading(read: Callable[..., Any]) -> Callable[..., Any]:
    def reading(connection: Any, *arguments: Any, **options: Any) -> Any:
        if connection in _websockets and hasattr(connection, "fileno"):
            _wait_for_a_message(connection)
        data = read(connection, *arguments, **options)
        _requests.pop(connection, None)
        return data

    return reading


def _wait_for_a_message(socket: Any) -> None:
    timeout_s, files = socket.gettimeout(), [(socket.fileno(), select.POLLIN)]
    if timeout_s == 0 or socket.fileno() < 0 or getattr(socket, "pending", bool)():
        return
    if not waiting.wait_for(bool, waiting.deadline_ms(timeout_s), files):
        raise TimeoutError("timed out")


def _connecting(connect: Callable[..., Any]) -> Callable[..., Any]:
    def connecting(connection: Any, *arguments: Any) -> Any:
        _clients.add(connection)
        return connect(connection, *arguments)

    return connecting


def _closing(close: Callable[..., Any]) -> Callable[..., Any]:
    def closing(connection: Any) -> Any:
        _requests.pop(connection, None)
        return close(connection)

    return closing


def _wrap(kind: Any, wrapper: Callable[[Any], Any], *names: str) -> None:
    for name in names:
        setattr(kind, name, wrapper(getattr(kind, name)))


def _patch_socket(socket: Any) -> None:
    _wrap(socket.socket, _connecting, "connect", "connect_ex")
    _wrap(socket.socket, _writing, "send", "sendall", "sendmsg")
    _wrap(socket.socket, _reading, "recv", "recv_into")
    _wrap(socket.socket, _closing, "close", "detach")


def _patch_ssl(ssl: Any) -> None:
    """Only above TLS can an answer be told from the handshake's last words."""

    def shaking_hands(handshake: Callable[..., Any]) -> Callable[..., Any]:
        as_client = _connecting(handshake)
        return lambda tls, *rest: (handshake if tls.server_side else as_client)(tls, *rest)

    for kind in (ssl.SSLSocket, ssl.SSLObject):
        _wrap(kind, shaking_hands, "do_handshake")
        _wrap(kind, _reading, "read")
    _wrap(ssl.SSLSocket, _writing, "send")
    _wrap(ssl.SSLObject, _writing, "write")
    _wrap(ssl.SSLObject, _closing, "unwrap")


def _until_done(call: Callable[..., Any], streams: Callable[[Any], bool]) -> Callable[..., Any]:
    """`streams` says of the result whether more of it is still to come."""

    async def calling(*arguments: Any, **options: Any) -> Any:
        request = object()
        _requests[request] = lambda: True
        try:
            result = await call(*arguments, **options)
        except BaseException:
            del _requests[request]
            raise
        _requests[request] = lambda: streams(result)
        return result

    return calling


def _patch_asyncio(selector_events: Any) -> None:
    loop = selector_events.BaseSelectorEventLoop
    loop.sock_connect = _until_done(loop.sock_connect, lambda _: False)


def _patch_aiohttp(aiohttp: Any) -> None:
    def streams(response: Any) -> bool:
        return not (response.closed or response.status == 101)

    aiohttp.ClientSession._request = _until_done(aiohttp.ClientSession._request, streams)


def _patch_httpx(httpx: Any) -> None:
    httpx.AsyncClient.send = _until_done(httpx.AsyncClient.send, lambda got: not got.is_closed)


def install() -> None:
    when_imported("socket", _patch_socket)
    when_imported("ssl", _patch_ssl)
    when_imported("asyncio.selector_events", _patch_asyncio)
    when_imported("aiohttp", _patch_aiohttp)
    when_imported("httpx", _patch_httpx)
