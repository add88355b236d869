"""Channels for the generated stubs: to a service in other processes, or in this one.

On both, a call has a deadline, carries the trace, and fails with `ServiceError`. Once a call is
made, neither side changes its messages: in one process they are not copied.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, cast

import grpc
import structlog
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from opentelemetry import propagate

from crashlab_kit.capacity import Capacity, Overloaded
from crashlab_kit.errors import CODE_METADATA_KEY, CODES, Code, ServiceError
from crashlab_kit.replicas import Replica, Replicas, Resolver, parse_addresses, system_resolver
from crashlab_kit.rpc import SHED_METADATA_KEY, Service, methods_of
from crashlab_kit.settings import ProcessSettings, TrustSettings
from crashlab_kit.tls import channel_credentials

log = structlog.get_logger()

Channel = grpc.aio.Channel
Unary = Callable[[Message], Awaitable[Message]]
Stream = Callable[[Message], AsyncIterator[Message]]

_MAX_ATTEMPTS = 3


def _unavailable(peer: str) -> ServiceError:
    return ServiceError(Code.UNAVAILABLE, f"The {peer} service did not answer. Try again shortly.")


@dataclass(frozen=True)
class _Remote:
    peer: str
    replicas: Replicas
    deadline_s: float
    pure: bool
    credential: dict[str, str]

    def unary_unary(self, path: str, **codecs: Any) -> Unary:
        async def call(request: Message) -> Message:
            until_s, metadata = time.monotonic() + self.deadline_s, self._metadata()
            failure, tried = None, list[Replica]()
            while len(tried) < _MAX_ATTEMPTS and (replica := self.replicas.pick(tried)):
                tried.append(replica)
                rpc = replica.channel.unary_unary(path, **codecs)
                try:
                    timeout_s = until_s - time.monotonic()
                    return cast(Message, await rpc(request, timeout=timeout_s, metadata=metadata))
                except grpc.aio.AioRpcError as error:
                    failure = self._translated(error, replica)
                if not self._may_repeat(failure) or time.monotonic() >= until_s:
                    break
            raise failure or _unavailable(self.peer)

        return call

    def unary_stream(self, path: str, **codecs: Any) -> Stream:
        async def call(request: Message) -> AsyncIterator[Message]:
            if (replica := self.replicas.pick()) is None:
                raise _unavailable(self.peer)
            rpc = replica.channel.unary_stream(path, **codecs)
            responses = rpc(request, metadata=self._metadata())
            try:
                # A stream may last as long as a run, so only its first message has a deadline.
                async with asyncio.timeout(self.deadline_s):
                    response = await responses.read()
                while isinstance(response, Message):
                    yield response
                    response = await responses.read()
            except TimeoutError as error:
                raise _unavailable(self.peer) from error
            except grpc.aio.AioRpcError as error:
                raise self._translated(error, replica) from error
            except asyncio.CancelledError as error:
                # Closing a retired replica's channel cancels its streams, though not their readers.
                if (reader := asyncio.current_task()) and not reader.cancelling():
                    raise _unavailable(self.peer) from error
                raise
            finally:
                responses.cancel()

        return call

    def _may_repeat(self, failure: ServiceError) -> bool:
        """A call that got no answer may have taken effect all the same, unless it has none."""
        return isinstance(failure, Overloaded) or (self.pure and failure.code is Code.UNAVAILABLE)

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        carrier = self.credential.copy()
        propagate.inject(carrier)
        return tuple(carrier.items())

    def _translated(self, error: grpc.aio.AioRpcError, replica: Replica) -> ServiceError:
        trailers = error.trailing_metadata()
        if trailers.get(SHED_METADATA_KEY):
            return Overloaded(self.peer)
        if code := CODES.get(str(trailers.get(CODE_METADATA_KEY))):
            return ServiceError(code, error.details() or "")
        cause = f"{error.code().name}: {error.details()}"
        log.warning("call_failed", peer=self.peer, address=replica.target, cause=cause)
        return _unavailable(self.peer)


class _Local:
    def __init__(
        self, peer: str, services: tuple[Service, ...], deadline_s: float, capacity: Capacity
    ) -> None:
        self._peer = peer
        self._methods = {each.path: each for each in methods_of(services, capacity)}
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
async def remote_channel(
    peer: str,
    addresses: str,
    *,
    deadline_s: float,
    pure: bool = False,
    trust: TrustSettings | None = None,
    resolve: Resolver = system_resolver,
) -> AsyncIterator[Channel]:
    """A channel to every replica at the addresses. A pure peer's calls change nothing."""
    trust = trust or TrustSettings()
    tokens = trust.service_tokens
    credential = {"authorization": f"Bearer {tokens[0]}"} if tokens else {}
    replicas = Replicas(
        peer, parse_addresses(peer, addresses), channel_credentials(trust), resolve, deadline_s
    )
    async with replicas.connected():
        yield cast(Channel, _Remote(peer, replicas, deadline_s, pure, credential))


def local_channel(
    peer: str, *services: Service, deadline_s: float, process: ProcessSettings | None = None
) -> Channel:
    capacity = Capacity(peer, process or ProcessSettings())
    return cast(Channel, _Local(peer, services, deadline_s, capacity))


async def ping(channel: Channel, service: ServiceDescriptor) -> None:
    """Raises `unavailable` unless a replica has all that it needs. A peer in this process does."""
    remote: object = channel
    if isinstance(remote, _Remote):
        for replica in sorted(remote.replicas.all, key=lambda each: each.state):
            if await replica.is_whole(service.full_name):
                return
        raise _unavailable(remote.peer)
