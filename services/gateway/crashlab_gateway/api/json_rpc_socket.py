"""A run's JSON-RPC endpoint as a WebSocket, which adds subscriptions."""

import asyncio
import json
import secrets
import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import structlog
from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status

from crashlab_gateway.api.json_rpc_messages import Message, access_of
from crashlab_gateway.errors import BUG, error_response
from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.limits.rates import TOOL_CALLS
from crashlab_gateway.middleware.observe import record_request
from crashlab_gateway.node.client import NodeError
from crashlab_gateway.node.feeds import Feed
from crashlab_gateway.node.subscriptions import Subscription, subscription_to
from crashlab_kit.errors import OUR_FAULT, Code, ServiceError
from crashlab_kit.grpc.capacity import Overloaded
from crashlab_kit.json_rpc import NOTIFY_METHOD, RpcCode

log = structlog.get_logger()

router = APIRouter(prefix="/v1/runs/{runId}")

_MESSAGES_AT_ONCE = 32
_STALLED_READER_S = 30
_STOPPING = ServiceError(Code.UNAVAILABLE, "This server is stopping. Connect again.")
_CLOSE_CODES = {
    Code.UNAVAILABLE: status.WS_1012_SERVICE_RESTART,
    Code.INTERNAL: status.WS_1011_INTERNAL_ERROR,
}


class _Subscriptions:
    """Those of one socket, and the notifications that wait to be written to it."""

    def __init__(self, feed: Feed) -> None:
        self.unwritten: asyncio.Queue[tuple[str, Any]] = asyncio.Queue()
        self.held: dict[str, tuple[Subscription, ExitStack]] = {}
        self._feed = feed

    async def add(self, params: object) -> str:
        with ExitStack() as holding:
            holding.enter_context(self._feed.place_for_subscription())
            subscription = await subscription_to(params, self._feed.node, self._feed.sent)
            holding.callback(self._feed.listeners.pop, subscription, None)
            name = f"0x{secrets.token_hex(16)}"
            self.held[name] = subscription, holding.pop_all()
        return name

    def start(self, name: str) -> None:
        if name in self.held:
            subscription, _ = self.held[name]
            self._feed.listeners[subscription] = partial(self._queue, name)

    def _queue(self, name: str, item: object) -> None:
        if name in self.held:
            self.unwritten.put_nowait((name, item))

    def remove(self, params: object) -> bool:
        match params:
            case [str(name)] if name in self.held:
                self.held.pop(name)[1].close()
                return True
        raise NodeError(RpcCode.SERVER, "subscription not found")

    async def bring_up_to_date(self) -> None:
        await self._feed.notify_now()
        await self.unwritten.join()

    def clear(self) -> None:
        for name in list(self.held):
            self.remove([name])

    def abandon(self) -> None:
        """Nothing more will be written, so nobody may wait for it."""
        self.clear()
        while not self.unwritten.empty():
            self.unwritten.get_nowait()
            self.unwritten.task_done()


class _Frame(Message):
    def __init__(self, socket: WebSocket, subscriptions: _Subscriptions) -> None:
        super().__init__(socket)
        self._subscriptions = subscriptions
        self.subscribed: list[str] = []

    async def result(self, method: str, params: object) -> Any:
        try:
            with self._gateway.capacity.calls:
                if method == "eth_subscribe":
                    self.subscribed.append(await self._subscriptions.add(params))
                    return self.subscribed[-1]
                if method == "eth_unsubscribe":
                    return self._subscriptions.remove(params)
                if method == NOTIFY_METHOD:
                    return await self._subscriptions.bring_up_to_date()
                return await super().result(method, params)
        except Overloaded as error:
            self._gateway.missed_calls.note(self._node.access, "rpc", error)
            raise


class _Session:
    def __init__(self, socket: WebSocket, feed: Feed) -> None:
        self._socket = socket
        self._feed = feed
        self._gateway = gateway_of(socket)
        self._subscriptions = _Subscriptions(feed)
        self._room = asyncio.Semaphore(_MESSAGES_AT_ONCE)
        self._over = asyncio.Event()

    async def serve(self) -> ServiceError | None:
        """Gives the reason to close the socket, or None if the client has gone."""
        try:
            # Requests in hand are worked out even then, since one may be a transaction.
            async with asyncio.TaskGroup() as tasks:
                loops = self._read(tasks), self._notify()
                ends = self._over, self._feed.ended, self._gateway.stopping
                waits = [tasks.create_task(each) for each in (*loops, *(e.wait() for e in ends))]
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                for each in waits:
                    each.cancel()
                self._subscriptions.abandon()
        except Exception:
            log.exception("socket_failed")
            return BUG
        finally:
            self._subscriptions.clear()
        return self._feed.end or (_STOPPING if self._gateway.stopping.is_set() else None)

    async def _read(self, tasks: asyncio.TaskGroup) -> None:
        """Requests are answered side by side, so that one that waits holds up no other."""
        while await self._room.acquire():
            frame = await self._socket.receive()
            if frame["type"] == "websocket.disconnect":
                self._over.set()
                return
            body = frame.get("bytes") or (frame.get("text") or "").encode()
            tasks.create_task(self._answer(body)).add_done_callback(lambda _: self._room.release())

    async def _answer(self, body: bytes) -> None:
        started_s, frame = time.perf_counter(), _Frame(self._socket, self._subscriptions)
        reply, failure = await frame.answer(body)
        http_status = failure.code.http_status if failure else 200
        record_request("WS", self._socket.scope, http_status, time.perf_counter() - started_s)
        if reply is not None:
            await self._write(reply)
        for name in frame.subscribed:  # Only now, since a client drops news of an unknown id.
            self._subscriptions.start(name)

    async def _notify(self) -> None:
        while True:
            name, item = await self._subscriptions.unwritten.get()
            news = {"subscription": name, "result": item}
            message = {"jsonrpc": "2.0", "method": "eth_subscription", "params": news}
            try:
                if name in self._subscriptions.held:
                    await self._write(message)
            finally:
                self._subscriptions.unwritten.task_done()

    async def _write(self, message: object) -> None:
        if self._over.is_set():
            return
        try:
            async with asyncio.timeout(_STALLED_READER_S):
                await self._socket.send_text(json.dumps(message, separators=(",", ":")))
        except (WebSocketDisconnect, TimeoutError, RuntimeError):
            self._over.set()


async def _close(socket: WebSocket, reason: ServiceError) -> None:
    if reason.code in OUR_FAULT:  # Many bots stop when their socket does, through no fault.
        gateway_of(socket).missed_calls.note(access_of(socket), "rpc", reason)
    code = _CLOSE_CODES.get(reason.code, status.WS_1000_NORMAL_CLOSURE)
    with suppress(WebSocketDisconnect, TimeoutError, RuntimeError):
        async with asyncio.timeout(_STALLED_READER_S):
            await socket.close(code, reason.message[:120])


@router.websocket("/rpc")
async def open_socket(socket: WebSocket) -> None:
    gateway, access = gateway_of(socket), access_of(socket)
    try:
        if gateway.stopping.is_set():
            raise _STOPPING.afresh()
        await gateway.rates.spend(TOOL_CALLS, socket)
        async with gateway.feeds.joined(access) as feed:
            await socket.accept()
            reason = await _Session(socket, feed).serve()
    except ServiceError as refusal:
        if refusal.is_ours:
            gateway.missed_calls.note(access, "rpc", refusal)
        await socket.send_denial_response(error_response(refusal))
        return
    log.info("socket_closed", run_id=access.run_id, cause=reason.code if reason else "client")
    if reason:
        await _close(socket, reason)
