"""Channels for the generated stubs: to a service in another process, or in this one.

On both, a call has a deadline, carries the trace, and fails with `ServiceError`. Once a call is
made, neither side changes its messages: in one process they are not copied.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, cast

import grpc
from google.protobuf.message import Message
from opentelemetry import propagate

from crashlab_kit.errors import CODE_METADATA_KEY, CODES, Code, ServiceError
from crashlab_kit.rpc import Service, methods_of

Channel = grpc.aio.Channel
Unary = Callable[[Message], Awaitable[Message]]
Stream = Callable[[Message], AsyncIterator[Message]]

_OPTIONS = [
    # A report holds up to 10,000 events.
    ("grpc.max_receive_message_length", 256 * 2**20),
    # The default backs off for two minutes, long after a restarted peer is up again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.enable_http_proxy", 0),
]


def _unavailable(peer: str) -> ServiceError:
    return ServiceError(Code.UNAVAILABLE, f"The {peer} service did not answer. Try again shortly.")


class _Remote:
    def __init__(self, peer: str, channel: Channel, deadline_s: float) -> None:
        self._peer = peer
        self._channel = channel
        self._deadline_s = deadline_s

    def unary_unary(self, path: str, **codecs: Any) -> Unary:
        rpc = self._channel.unary_unary(path, **codecs)

        async def call(request: Message) -> Message:
            try:
                metadata = self._metadata()
                return cast(
                    Message, await rpc(request, timeout=self._deadline_s, metadata=metadata)
                )
            except grpc.aio.AioRpcError as error:
                raise self._translated(error) from error

        return call

    def unary_stream(self, path: str, **codecs: Any) -> Stream:
        rpc = self._channel.unary_stream(path, **codecs)

        async def call(request: Message) -> AsyncIterator[Message]:
            responses = rpc(request, metadata=self._metadata())
            try:
                # A stream may last as long as a run, so only its first message has a deadline.
                async with asyncio.timeout(self._deadline_s):
                    response = await responses.read()
                while isinstance(response, Message):
                    yield response
                    response = await responses.read()
            except TimeoutError as error:
                raise _unavailable(self._peer) from error
            except grpc.aio.AioRpcError as error:
                raise self._translated(error) from error
            finally:
                responses.cancel()

        return call

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        carrier: dict[str, str] = {}
        propagate.inject(carrier)
        return tuple(carrier.items())

    def _translated(self, error: grpc.aio.AioRpcError) -> ServiceError:
        code = CODES.get(str(error.trailing_metadata().get(CODE_METADATA_KEY)))
        return ServiceError(code, error.details() or "") if code else _unavailable(self._peer)


class _Local:
    def __init__(self, peer: str, services: tuple[Service, ...], deadline_s: float) -> None:
        self._peer = peer
        self._methods = {each.path: each for service in services for each in methods_of(service)}
        self._deadline_s = deadline_s

    def unary_unary(self, path: str, **_codecs: Any) -> Unary:
        method = self._methods[path]

        async def call(request: Message) -> Message:
            try:
                async with asyncio.timeout(self._deadline_s):
                    return await method.unary(request, None)
            except TimeoutError as error:
                raise _unavailable(self._peer) from error

        return call

    def unary_stream(self, path: str, **_codecs: Any) -> Stream:
        method = self._methods[path]
        return lambda request: method.stream(request, None)


@asynccontextmanager
async def remote_channel(peer: str, address: str, *, deadline_s: float) -> AsyncIterator[Channel]:
    async with grpc.aio.insecure_channel(address, _OPTIONS) as channel:
        yield cast(Channel, _Remote(peer, channel, deadline_s))


def local_channel(peer: str, *services: Service, deadline_s: float) -> Channel:
    return cast(Channel, _Local(peer, services, deadline_s))
