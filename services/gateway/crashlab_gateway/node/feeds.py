"""A run's feed, which follows its ledger and drives the subscriptions of all its sockets here."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from contextvars import Context
from typing import Any, cast

import structlog
from eth_hash.auto import keccak

from crashlab_gateway.errors import BUG
from crashlab_gateway.missed_calls import CallTool
from crashlab_gateway.node.client import NodeError, RunNode
from crashlab_gateway.node.subscriptions import Round, Subscription
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.json_rpc import SUBSCRIPTION_CALL_ID, RpcCode
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.runs_pb2 import RunAccess, WatchEventsRequest, WatchEventsResponse
from crashlab_protos.v1.runs_pb2_grpc import RunServiceStub

log = structlog.get_logger()

MAX_SOCKETS = 16
MAX_SUBSCRIPTIONS = 64

_ROUND_S = 1.0
_READS_PER_DOUBLING = 900
_WATCH_AGAIN_S = 0.5
_ENDED = ServiceError(Code.RUN_ENDED, "The run has ended.")


def pause_s(reads: int) -> float:
    """Rounds slow down as their reads add up, so that they never fill the run's ledger."""
    return _ROUND_S * (1 << (reads // _READS_PER_DOUBLING))


def _hash_sent(event: Event) -> str | None:
    """That of a transaction that reached the chain, or that may have behind a staged 504."""
    if event.type != "transaction" or event.reply.transaction.HasField("error"):
        return None
    if event.error.code == Code.GATEWAY_TIMEOUT:
        raw = json.loads(event.request.transaction.params)[0]
        return f"0x{keccak(bytes.fromhex(raw[2:])).hex()}"
    return event.reply.transaction.hash or None


class Feed:
    def __init__(self, runs: RunServiceStub, node: RunNode) -> None:
        self.node = node
        self.sent: list[str] = []
        self.sockets = 0
        self.listeners: dict[Subscription, Callable[[Any], None]] = {}
        self.end: ServiceError | None = None
        """Why there will be no more news."""
        self.ended = asyncio.Event()
        self.settled = asyncio.Event()
        """Set once runs has accepted the token, or the feed has ended."""
        self._runs = runs
        self._subscriptions = 0
        self._seq = 0
        self._reads = 0
        self._has_news = asyncio.Event()
        self._lives = False
        """Whether time moves the chain, and others trade on it."""
        self._is_driven = False
        self._turn = asyncio.Lock()

    @contextmanager
    def place_for_subscription(self) -> Iterator[None]:
        if self._subscriptions >= MAX_SUBSCRIPTIONS:
            message = f"a run may have {MAX_SUBSCRIPTIONS} subscriptions. End one"
            raise NodeError(RpcCode.SERVER, message)
        self._subscriptions += 1
        try:
            yield
        finally:
            self._subscriptions -= 1

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                rounds = tasks.create_task(self._notify_forever())
                self.end = await self._follow_ledger()
                rounds.cancel()
        except Exception:
            log.exception("feed_failed")
            self.end = BUG
        self.ended.set()
        self.settled.set()

    async def _follow_ledger(self) -> ServiceError:
        """Once a socket is open it outlasts an outage, since many bots never connect again."""
        while True:
            asked = WatchEventsRequest(access=self.node.access, after_seq=self._seq)
            batches = cast(AsyncGenerator[WatchEventsResponse, None], self._runs.WatchEvents(asked))
            try:
                async with aclosing(batches):
                    async for batch in batches:
                        if batch.last:
                            await anext(batches, None)
                            return _ENDED
                        for event in batch.events:
                            self._note(event)
                        self.settled.set()
            except ServiceError as error:
                if not (error.is_ours and self.settled.is_set()):
                    return error
            await asyncio.sleep(_WATCH_AGAIN_S)

    def _note(self, event: Event) -> None:
        self._seq = event.seq
        self._reads += event.call_id == SUBSCRIPTION_CALL_ID
        if sent := _hash_sent(event):
            self.sent.append(sent)
            self._has_news.set()
        if event.type == "wait":
            self._lives = True
            self._has_news.set()

    async def notify_now(self) -> None:
        """For whoever is a strategy's clock. From then on, no round comes unasked."""
        self._is_driven = self._lives = True
        await self._notify()

    async def _notify_forever(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause_s(self._reads)):
                    await self._has_news.wait()
            self._has_news.clear()
            if not self._is_driven:
                await self._notify()

    async def _notify(self) -> None:
        chain = Round(self.node, self.sent, self._lives)
        # After a failure, each subscription takes up from its place in the next round.
        with suppress(ServiceError):
            async with self._turn:
                for subscription, tell in list(self.listeners.items()):
                    with suppress(NodeError):
                        async for item in subscription.news(chain):
                            tell(item)


class Feeds:
    """A run's sockets share one feed, or each would mine blocks for all the others to read."""

    def __init__(self, runs: RunServiceStub, call_tool: CallTool) -> None:
        self._runs = runs
        self._call_tool = call_tool
        self._open: dict[tuple[str, str], tuple[Feed, asyncio.Task[None]]] = {}

    @asynccontextmanager
    async def joined(self, access: RunAccess) -> AsyncIterator[Feed]:
        """Raises ServiceError unless the token is that of an open run with room for a socket."""
        # With the token in the key, no socket is admitted on the strength of another's.
        key = access.run_id, access.credential
        if key not in self._open:
            feed = Feed(self._runs, RunNode(self._call_tool, access, SUBSCRIPTION_CALL_ID))
            # A fresh context keeps the feed out of the trace of whichever socket came first.
            self._open[key] = feed, asyncio.create_task(feed.run(), context=Context())
        feed, running = self._open[key]
        feed.sockets += 1
        try:
            if feed.sockets > MAX_SOCKETS:
                message = f"A run may have {MAX_SOCKETS} WebSockets open. Close one."
                raise ServiceError(Code.RATE_LIMITED, message)
            await feed.settled.wait()
            if feed.end:
                raise feed.end.afresh()
            yield feed
        finally:
            feed.sockets -= 1
            if not feed.sockets:
                del self._open[key]
                running.cancel()
