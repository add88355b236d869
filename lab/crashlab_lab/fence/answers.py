"""The HTTP requests that the proxy reads: for a node, a stand-in, the lab or a host without TLS."""

import asyncio
import json
import logging
import re
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from aiohttp import (
    ClientError,
    ClientSession,
    ClientTimeout,
    ClientWebSocketResponse,
    DummyCookieJar,
    TCPConnector,
    WSMessage,
    WSMsgType,
    web,
)
from yarl import URL

from crashlab_lab.fence.hosts import Endpoint
from crashlab_lab.fence.proxy import Routes, refusal
from crashlab_lab.fence.stand_ins import STAND_INS
from crashlab_lab.masking import masked_json

_MOST_BODY_BYTES = 32 * 1024 * 1024
_HOP_BY_HOP = re.compile(
    r"(?i)host|connection|keep-alive|proxy-.*|te|transfer-encoding|upgrade|expect"
)
_NODE_METHOD = re.compile(r"[a-z0-9]+_\w+")
"""Such as eth_call. Solana's nodes, MCP servers and exchanges name their methods otherwise."""

# What a client does wrong is its own affair, and must not reach the lab's terminal.
_SILENT = logging.Logger("crashlab.fence", logging.CRITICAL)

_Socket = web.WebSocketResponse | ClientWebSocketResponse


def _is_for_a_node(body: str | bytes) -> bool:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        asked = json.loads(body)
        return bool(
            _NODE_METHOD.fullmatch((asked[0] if isinstance(asked, list) else asked)["method"])
        )
    return False


def _end_to_end(headers: Mapping[str, str], *without: str) -> list[tuple[str, str]]:
    kept = (pair for pair in headers.items() if pair[0].lower() not in without)
    return [(name, value) for name, value in kept if not _HOP_BY_HOP.fullmatch(name)]


def _user_agent(request: web.BaseRequest) -> dict[str, str]:
    """The bot's other headers hold its keys for the real host, and go no further."""
    return {name: request.headers[name] for name in ("User-Agent",) if name in request.headers}


def _is_upgrade(request: web.BaseRequest) -> bool:
    return request.headers.get("Upgrade", "").lower() == "websocket"


async def _read(request: web.BaseRequest) -> bytes:
    return await request.clone(client_max_size=_MOST_BODY_BYTES).read()


async def _pass_on(message: WSMessage, to: _Socket) -> None:
    if message.type is WSMsgType.TEXT:
        await to.send_str(message.data)
    elif message.type is WSMsgType.BINARY:
        await to.send_bytes(message.data)


async def _pour(source: _Socket, sink: _Socket) -> None:
    with suppress(ConnectionError):
        async for message in source:
            await _pass_on(message, sink)
    await sink.close()


class Answers:
    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self._session = ClientSession(
            connector=TCPConnector(limit=0),
            timeout=ClientTimeout(),
            cookie_jar=DummyCookieJar(),
            auto_decompress=False,
            # A request stays as it was. The node even knows ethers by its lack of a User-Agent.
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
        )
        self._clients: list[asyncio.Transport] = []

    async def serve(
        self, client: socket.socket, to: Endpoint | None, tls: ssl.SSLContext | None
    ) -> None:
        """`to` is the host that the client believes it has reached, if that is not the proxy."""
        server = web.Server(
            partial(self._answer, to), handler_cancellation=True, access_log=None, logger=_SILENT
        )
        loop = asyncio.get_running_loop()
        transport, _ = await loop.connect_accepted_socket(server, client.dup(), ssl=tls)
        self._clients = [transport, *(each for each in self._clients if not each.is_closing())]

    async def close(self) -> None:
        for client in self._clients:
            client.abort()
        await self._session.close()

    async def _answer(self, to: Endpoint | None, request: web.BaseRequest) -> web.StreamResponse:
        try:
            if to is None and request.raw_path.startswith("/"):
                return await self._relay_to_lab(request)
            to = to or Endpoint.parse(request.raw_path)
            if self._routes.rules.allows(to):
                return await self._forward(request, request.url, await _read(request))
            return await self._stand_in(request, to)
        except (ClientError, OSError):
            # The client is to see what it would have seen without us: a connection that failed.
            if request.transport:
                request.transport.abort()
            return web.Response(status=502)

    async def _relay_to_lab(self, request: web.BaseRequest) -> web.StreamResponse:
        """A deployment keeps what an agent tells it, so the agent's secrets come out first."""
        url = URL(self._routes.lab_url.rstrip("/") + request.raw_path, encoded=True)
        body = await _read(request)
        with suppress(ValueError, RecursionError):
            body = masked_json(body.decode(), self._routes.mask.unless_a_term).encode()
        return await self._forward(request, url, body)

    async def _stand_in(self, request: web.BaseRequest, to: Endpoint) -> web.StreamResponse:
        if not (node := self._routes.node):
            return self._stop(to)
        rpc_url = URL(node.rpc_url)
        if _is_upgrade(request):
            return await self._stand_in_socket(request, to, rpc_url)
        body = await _read(request)
        if to.host in STAND_INS:
            url = URL(f"{rpc_url.parent}{STAND_INS[to.host]}{request.rel_url}", encoded=True)
        elif _is_for_a_node(body):
            url = rpc_url
        else:
            return self._stop(to)
        self._routes.rules.note_answered(to)
        headers = _user_agent(request)
        headers["Authorization"] = f"Bearer {rpc_url.query['token']}"
        headers["Content-Type"] = "application/json"
        return await self._forward(request, url, body, headers)

    async def _stand_in_socket(
        self, request: web.BaseRequest, to: Endpoint, rpc_url: URL
    ) -> web.StreamResponse:
        """Only its first message shows whether a WebSocket is meant for a node."""
        self._routes.rules.note_intercepted(to)
        bot = web.WebSocketResponse(compress=False)
        await bot.prepare(request)
        first = await bot.receive()
        if first.type not in (WSMsgType.TEXT, WSMsgType.BINARY) or not _is_for_a_node(first.data):
            await bot.close(code=1008, message=b"Stopped by Crashlab's fence")
            return bot
        self._routes.rules.note_answered(to)
        headers, proxy = _user_agent(request), self._proxy_for(rpc_url)
        async with self._session.ws_connect(rpc_url, headers=headers, proxy=proxy) as node:
            await _pass_on(first, node)
            await asyncio.gather(_pour(bot, node), _pour(node, bot))
        return bot

    def _stop(self, to: Endpoint) -> web.Response:
        self._routes.rules.note_stopped(to)
        return web.Response(status=403, reason=refusal(to), text=f"{refusal(to)}.\n")

    def _proxy_for(self, url: URL) -> str | None:
        return self._routes.upstream.proxy_for(Endpoint.parse(str(url.origin())), url.scheme)

    async def _forward(
        self,
        request: web.BaseRequest,
        url: URL,
        body: bytes,
        headers: Mapping[str, str] | None = None,
    ) -> web.StreamResponse:
        async with self._session.request(
            request.method,
            url,
            # The body was unpacked on its way in.
            headers=headers or _end_to_end(request.headers, "content-length", "content-encoding"),
            data=body or None,
            allow_redirects=False,
            proxy=self._proxy_for(url),
        ) as answer:
            response = web.StreamResponse(status=answer.status, headers=_end_to_end(answer.headers))
            await response.prepare(request)
            async for chunk in answer.content.iter_any():
                await response.write(chunk)
        return response
