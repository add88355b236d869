"""The node as a strategy's bot reaches it. Each request passes here, so the lab knows of it."""

import asyncio
import json
import logging
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

from aiohttp import ClientError, ClientSession, ClientTimeout, TCPConnector, web
from yarl import URL

from crashlab_kit.json_rpc import NOTIFY_METHOD, SEND_METHOD, SYNC_SEND_METHOD, RpcCode
from crashlab_lab.fence.hosts import Endpoint
from crashlab_lab.play.strategy.sockets import Link

_MOST_BODY_BYTES = 32 * 1024 * 1024
_PASSED_ON = ("Authorization", "Content-Type", "Retry-After", "User-Agent")
_SYNC_SEND_TIMEOUT_MS = 20_000
_ETHERS_CACHE_MS = 260
"""Ethers reuses any answer for 250 ms. A real send takes longer; here it would reuse a nonce."""
_VIA_FENCE = "viaFence"
_SILENT = logging.Logger("crashlab.relay", logging.CRITICAL)


class Clock(Protocol):
    block_ms: int

    async def admit(self, *, sends: bool, is_alone: bool) -> bool:
        """Brings the market up to the bot's time. False if the bot was killed on the way."""

    async def spend(self, duration_ms: int) -> bool:
        """Lets time pass within a request. False if the bot was killed, or its time is up."""


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in _PASSED_ON if name in headers}


def _sync_send(body: bytes) -> dict[str, Any] | None:
    with suppress(ValueError, LookupError, TypeError):
        if SYNC_SEND_METHOD.encode() in body and (asked := json.loads(body))["params"][0]:
            return dict(asked)
    return None


class Relay:
    def __init__(
        self, session: ClientSession, node: URL, port: int, on_change: Callable[[], None]
    ) -> None:
        self.url = str(URL.build(scheme="http", host="127.0.0.1", port=port).join(node.relative()))
        self.url_for_fence = f"{self.url}&{_VIA_FENCE}=1"
        self.clock: Clock
        self.requests = 0
        """How many there have been."""
        self._session = session
        self._node = node
        self._on_change = on_change
        self._in_hand = 0
        self._links: set[Link] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._in_hand or any(link.unanswered for link in self._links))

    @property
    def has_subscriptions(self) -> bool:
        return any(link.has_subscribed for link in self._links)

    async def deliver(self) -> bool:
        """Sees that all that was written to a socket has reached the bot. False if nothing was."""
        return any([await link.deliver() for link in list(self._links)])

    async def notify(self) -> None:
        """Has the node tell each subscription of the blocks since the last time."""
        for link in list(self._links):
            if link.has_subscribed:
                await link.ask_node(NOTIFY_METHOD)

    async def drop_sockets(self) -> None:
        for link in list(self._links):
            await link.drop()

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._carry(request)
        async with self._holding_time():
            with suppress(ClientError, OSError):
                body = await request.clone(client_max_size=_MOST_BODY_BYTES).read()
                if response := await self._forward(request, body):
                    await response.prepare(request)
                    await response.write_eof()
                    return response
            if request.transport:
                request.transport.abort()
            return web.Response(status=502)

    @asynccontextmanager
    async def _holding_time(self) -> AsyncIterator[None]:
        self._in_hand += 1
        try:
            yield
        finally:
            self._in_hand -= 1
            self._on_change()

    async def _admit(self, body: bytes) -> bool:
        self.requests += 1
        is_alone = self._in_hand + sum(link.unanswered for link in self._links) <= 1
        return await self.clock.admit(sends=SEND_METHOD.encode() in body, is_alone=is_alone)

    async def _forward(self, request: web.BaseRequest, body: bytes) -> web.Response | None:
        if not await self._admit(body):
            return None
        if asked := _sync_send(body):
            return web.json_response(await self._send_and_wait(asked))
        url = URL(f"{self._node.origin()}{request.raw_path}", encoded=True)
        headers = {"User-Agent": "crashlab"} | _passed_on(request.headers)
        async with self._session.request(
            request.method, url, headers=headers, data=body or None, allow_redirects=False
        ) as answer:
            said = await answer.read()
        if SEND_METHOD.encode() in body and "User-Agent" not in request.headers:
            await self.clock.spend(_ETHERS_CACHE_MS)
        return web.Response(status=answer.status, headers=_passed_on(answer.headers), body=said)

    async def _send_and_wait(self, asked: dict[str, Any]) -> dict[str, Any]:
        """EIP-7966. The node cannot wait for the receipt, since no block comes unless we say so."""

        async def ask(method: str, *params: object) -> dict[str, Any]:
            call = asked | {"method": method, "params": params}
            async with self._session.post(self._node, json=call) as answer:
                return dict(await answer.json(content_type=None))

        raw, timeout_ms = [*asked["params"], None][:2]
        left_ms = timeout_ms if type(timeout_ms) is int else _SYNC_SEND_TIMEOUT_MS
        sent = await ask(SEND_METHOD, raw)
        if "error" in sent:
            return sent
        while left_ms > 0 and await self.clock.spend(self.clock.block_ms):
            left_ms -= self.clock.block_ms
            await self.clock.admit(sends=False, is_alone=False)
            if (receipt := await ask("eth_getTransactionReceipt", sent["result"])).get("result"):
                return receipt
        message = "the transaction was added to the pool, but not mined in time"
        error = {"code": RpcCode.NOT_MINED_IN_TIME, "message": message, "data": sent.pop("result")}
        return sent | {"error": error}

    async def _carry(self, request: web.BaseRequest) -> web.StreamResponse:
        bot = web.WebSocketResponse(compress=False, autoping=False, timeout=1)
        async with self._holding_time():
            try:
                node = await self._session.ws_connect(self._node)
            except (ClientError, OSError):
                return web.Response(status=502)
            link = Link(bot, node, _VIA_FENCE in request.query, self._on_change)
            from_node = asyncio.create_task(link.read_node())
            await link.ask_node(NOTIFY_METHOD)  # From now on it notifies only when asked.
            self._links.add(link)
            await bot.prepare(request)
        try:
            await link.read_bot(lambda text: self._take(link, text))
        finally:
            self._links.remove(link)
            await node.close()
            await from_node
            self._on_change()
        return bot

    async def _take(self, link: Link, body: bytes) -> None:
        async with self._holding_time():
            if not await self._admit(body):
                return
            if asked := _sync_send(body):
                await link.tell_bot(json.dumps(await self._send_and_wait(asked)))
            else:
                await link.pass_on(body)


@asynccontextmanager
async def relaying(rpc_url: str, on_change: Callable[[], None]) -> AsyncIterator[Relay]:
    session = ClientSession(
        connector=TCPConnector(limit=0),
        timeout=ClientTimeout(),
        trust_env=not Endpoint.parse(rpc_url).is_loopback,
    )
    async with session:
        listener = socket.create_server(("127.0.0.1", 0))
        relay = Relay(session, URL(rpc_url), listener.getsockname()[1], on_change)
        runner = web.ServerRunner(
            web.Server(relay.answer, access_log=None, logger=_SILENT), shutdown_timeout=1
        )
        await runner.setup()
        await web.SockSite(runner, listener).start()
        try:
            yield relay
        finally:
            await runner.cleanup()
