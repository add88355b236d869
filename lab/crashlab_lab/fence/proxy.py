"""One run's proxy: a loopback port through which a command reaches all that is not on loopback.

A connection starts in one of four ways. `CONNECT host:port` is a client that knows proxies.
`STEER host:port` is the preload speaking for one that does not, so it gets no reply. `LOOKUP host`
is the preload asking for an address. Anything else is an HTTP request, for `answers` to deal with.
"""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from anyio import wait_readable
from anyio.from_thread import start_blocking_portal

from crashlab_lab.fence.hosts import Endpoint
from crashlab_lab.fence.rules import Rules
from crashlab_lab.fence.upstream import Upstream
from crashlab_lab.masking import Mask

if TYPE_CHECKING:
    from crashlab_lab.fence.answers import Answers
    from crashlab_lab.fence.authority import Authority

_MOST_HEAD_BYTES = 16 * 1024
_CHUNK_BYTES = 64 * 1024
_FIRST_BYTES_WAIT_S = 10
_TLS_HANDSHAKE = b"\x16"


@dataclass(frozen=True)
class StandIn:
    """What answers a signing bot in the name of outside hosts."""

    rpc_url: str
    authority: "Authority"


@dataclass(frozen=True)
class Routes:
    rules: Rules
    upstream: Upstream
    lab_url: str
    mask: Mask
    node: StandIn | None


def refusal(to: Endpoint) -> str:
    return f"Stopped by Crashlab's fence; --allow-host {to} lets it through"


async def _peek(client: socket.socket) -> bytes:
    await wait_readable(client)
    return client.recv(len("CONNECT "), socket.MSG_PEEK)


async def _read_head(client: socket.socket) -> list[str]:
    """Its words. A byte at a time, because what follows it belongs to somebody else."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        byte = await asyncio.get_running_loop().sock_recv(client, 1)
        if not byte or len(head) > _MOST_HEAD_BYTES:
            raise ConnectionError
        head += byte
    return head.decode().split()


async def _pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except (OSError, NotImplementedError):  # TLS, as to a user's proxy, cannot close by halves.
        writer.close()


class _Proxy:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes

    @cached_property
    def _answers(self) -> "Answers":
        from crashlab_lab.fence.answers import Answers  # Most runs never need its slow imports.

        return Answers(self._routes)

    async def serve(self, listener: socket.socket) -> None:
        try:
            async with asyncio.TaskGroup() as clients:
                while True:
                    client, _ = await asyncio.get_running_loop().sock_accept(listener)
                    clients.create_task(self._serve_client(client))
        finally:
            if "_answers" in vars(self):
                await self._answers.close()

    async def _serve_client(self, client: socket.socket) -> None:
        with client, suppress(OSError, ValueError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._route(client)

    async def _route(self, client: socket.socket) -> None:
        if not (await _peek(client)).startswith((b"CONNECT ", b"STEER ", b"LOOKUP ")):
            await self._answers.serve(client, None, None)
            return
        method, target, *_ = await _read_head(client)
        routes = self._routes
        to = routes.rules.by_name(Endpoint.parse(target))

        def reply(status: str) -> None:
            if method == "CONNECT":
                client.sendall(f"HTTP/1.1 {status}\r\n\r\n".encode())

        if method == "LOOKUP":
            client.sendall((await asyncio.to_thread(routes.rules.address_of, to.host)).encode())
        elif to.port is None:
            reply("400 No port")
        elif method == "STEER" and routes.upstream.is_proxy(to):
            # The command has the user's proxy written in. We take its place, and use it in turn.
            await self._route(client)
        elif routes.rules.allows(to):
            await self._tunnel(client, to, reply)
        elif routes.node:
            reply("200 Connected")
            await self._intercept(client, to, routes.node)
        else:
            routes.rules.note_stopped(to)
            reply(f"403 {refusal(to)}")

    async def _tunnel(
        self, client: socket.socket, to: Endpoint, reply: Callable[[str], None]
    ) -> None:
        try:
            from_host, to_host = await self._routes.upstream.connect(to)
        except OSError as error:
            reply(f"502 Cannot reach {to}: {error!r}")
            return
        with closing(to_host):
            reply("200 Connected")
            from_client, to_client = await asyncio.open_connection(sock=client.dup())
            with closing(to_client):
                await asyncio.gather(_pour(from_client, to_host), _pour(from_host, to_client))

    async def _intercept(self, client: socket.socket, to: Endpoint, node: StandIn) -> None:
        self._routes.rules.note_intercepted(to)
        # In some protocols the server speaks first, and such a client would wait for ever.
        first = await asyncio.wait_for(_peek(client), _FIRST_BYTES_WAIT_S)
        tls = node.authority.context_for(to.host) if first.startswith(_TLS_HANDSHAKE) else None
        await self._answers.serve(client, to, tls)


@contextmanager
def running_proxy(routes: Routes) -> Iterator[int]:
    """Yields its port."""
    with socket.create_server(("127.0.0.1", 0)) as listener, start_blocking_portal() as portal:
        listener.setblocking(False)
        serving = portal.start_task_soon(_Proxy(routes).serve, listener)
        try:
            yield listener.getsockname()[1]
        finally:
            serving.cancel()


def proxy_variables(port: int) -> dict[str, str]:
    """Loopback is left to the wall, which can tell the command's own ports from other ones."""
    url = f"http://127.0.0.1:{port}"
    names = {"http_proxy": url, "https_proxy": url, "all_proxy": url}
    names["no_proxy"] = "127.0.0.1,localhost,::1"
    return names | {name.upper(): value for name, value in names.items()}
