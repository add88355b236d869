"""One WebSocket between a strategy's bot and its node."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import ClientWebSocketResponse, WSCloseCode, WSMsgType, web

_ANSWER_WAIT_S = 30
_CLOSE_PASSES_FENCE_S = 0.25


def _wants_answer(body: bytes) -> bool:
    with suppress(ValueError, TypeError, RecursionError):
        asked = json.loads(body)
        return any("id" in each for each in (asked if isinstance(asked, list) else [asked]))
    return True


class Link:
    def __init__(
        self,
        bot: web.WebSocketResponse,
        node: ClientWebSocketResponse,
        via_fence: bool,
        on_change: Callable[[], None],
    ) -> None:
        self.unanswered = 0
        self.has_subscribed = False
        self._bot = bot
        self._node = node
        self._via_fence = via_fence
        self._on_change = on_change
        self._has_written = False
        self._own_id = secrets.token_hex(8)
        self._own_turn = asyncio.Lock()
        self._answered = asyncio.Event()
        self._ponged = asyncio.Event()

    async def read_bot(self, take: Callable[[bytes], Awaitable[None]]) -> None:
        async for message in self._bot:
            if message.type is WSMsgType.PING:
                await self._bot.pong(message.data)
            elif message.type is WSMsgType.PONG:
                self._ponged.set()
            elif message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                data = message.data
                await take(data.encode() if isinstance(data, str) else data)
        self._ponged.set()

    async def read_node(self) -> None:
        async for message in self._node:
            if message.type is not WSMsgType.TEXT:
                continue
            if self._own_id in message.data:
                self._answered.set()
                continue
            await self.tell_bot(message.data)
            if '"method":"eth_subscription"' not in message.data:
                self.unanswered = max(0, self.unanswered - 1)
                self._on_change()
        self.unanswered, self.has_subscribed = 0, False
        self._answered.set()
        if self._bot.prepared:
            await self._bot.close(code=self._node.close_code or WSCloseCode.OK)

    async def pass_on(self, body: bytes) -> None:
        self.has_subscribed |= b'"eth_subscribe"' in body
        with suppress(ConnectionError):
            await self._node.send_bytes(body)
            self.unanswered += _wants_answer(body)

    async def tell_bot(self, text: str) -> None:
        self._has_written = True
        with suppress(ConnectionError):
            await self._bot.send_str(text)

    async def ask_node(self, method: str) -> None:
        """The answer is ours, and the bot does not see it."""
        with suppress(ConnectionError, TimeoutError):
            async with self._own_turn, asyncio.timeout(_ANSWER_WAIT_S):
                self._answered.clear()
                await self._node.send_json({"jsonrpc": "2.0", "id": self._own_id, "method": method})
                await self._answered.wait()

    async def deliver(self) -> bool:
        """The fence answers a ping only once it has passed on all that came before."""
        has_written, self._has_written = self._has_written, False
        if has_written and self._via_fence:
            with suppress(ConnectionError, TimeoutError):
                self._ponged.clear()
                await self._bot.ping()
                await asyncio.wait_for(self._ponged.wait(), _ANSWER_WAIT_S)
        return has_written

    async def drop(self) -> None:
        self.has_subscribed = False
        await self._bot.close(code=WSCloseCode.GOING_AWAY)
        if self._via_fence:
            await asyncio.sleep(_CLOSE_PASSES_FENCE_S)
