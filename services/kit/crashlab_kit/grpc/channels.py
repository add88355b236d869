"""Channels for the generated stubs: to a service in other processes, or in this one.

On both, a call has a deadline, carries the trace, and fails with `ServiceError`. Once a call is
made, neither side changes its messages: in one process they are not copied.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import grpc
import structlog
from google.protobuf.message import Message

from crashlab_kit.errors import (
    CODE_METADATA_KEY,
    CODES,
    RETRY_AFTER_METADATA_KEY,
    Code,
    RateLimited,
    ServiceError,
)
from crashlab_kit.grpc.capacity import Capacity, Overloaded
from crashlab_kit.grpc.replicas import Replica, Replicas, Resolver, parse_addresses, system_resolver
from crashlab_kit.grpc.retrying import EffectOf, Unanswered, Unsent, may_retry
from crashlab_kit.grpc.rpc import SHED_METADATA_KEY, Service, methods_of
from crashlab_kit.grpc.tls import client_files
from crashlab_kit.settings import ProcessSettings, TrustSettings
from crashlab_kit.telemetry.dependencies import calling
from crashlab_kit.telemetry.tracing import onward_headers

log = structlog.get_logger()

Channel = grpc.aio.Channel
Unary = Callable[[Message], Awaitable[Message]]
Stream = Callable[[Message], AsyncIterator[Message]]

T = TypeVar("T")

_MAX_ATTEMPTS = 3
_NO_CONNECTION = "failed to connect to all addresses"
"""How gRPC begins the details of a call that it never sent. It has no status for that."""


@dataclass(frozen=True)
class _Remote:
    peer: str
    replicas: Replicas
    effect_of: EffectOf
    deadline_s: float
    credential: dict[str, str]

    def unary_unary(self, path: str, **codecs: Any) -> Unary:
        operation = path.rpartition("/")[2]

        async def call(request: Message) -> Message:
            async def attempt(replica: Replica, timeout_s: float) -> Message:
                rpc = replica.unary(path, codecs)
                with calling(self.peer, operation, replica.target), self._translating(replica):
                    response = await rpc(request, timeout=timeout_s, metadata=self._metadata())
                return cast(Message, response)

            return await self._on_some_replica(request, attempt)

        return call

    def unary_stream(self, path: str, **codecs: Any) -> Stream:
        operation = path.rpartition("/")[2]

        async def call(request: Message) -> AsyncIterator[Message]:
            async def begin(replica: Replica, timeout_s: float) -> tuple[Replica, Any, object]:
                rpc = replica.channel.unary_stream(path, **codecs)
                # A stream may last as long as a run, so only its first message is timed.
                with calling(self.peer, operation, replica.target), self._translating(replica):
                    responses = rpc(request, metadata=self._metadata())
                    begun.callback(responses.cancel)
                    return replica, responses, await asyncio.wait_for(responses.read(), timeout_s)

            with ExitStack() as begun:
                replica, responses, response = await self._on_some_replica(request, begin)
                while isinstance(response, Message):
                    yield response
                    with self._translating(replica):
                        response = await responses.read()

        return call

    async def _on_some_replica(
        self, request: Message, attempt: Callable[[Replica, float], Awaitable[T]]
    ) -> T:
        """All attempts share one deadline, and no replica gets two."""
        until_s, tried = time.monotonic() + self.deadline_s, list[Replica]()
        failure: ServiceError = Unsent(self.peer)
        for _ in range(_MAX_ATTEMPTS):
            if isinstance(failure, Unanswered):
                await self.replicas.await_reconnection(tried, until_s)
            if (replica := self.replicas.pick(tried)) is None:
                break
            tried.append(replica)
            try:
                return await attempt(replica, until_s - time.monotonic())
            except ServiceError as error:
                if not may_retry(error, self.effect_of(request)) or time.monotonic() >= until_s:
                    raise
                # What a replica said tells more than another's being out of reach.
                failure = failure if isinstance(error, Unsent) else error
        raise failure

    @contextmanager
    def _translating(self, replica: Replica) -> Iterator[None]:
        try:
            yield
        except grpc.aio.AioRpcError as error:
            raise self._translated(error, replica) from error
        except TimeoutError as error:
            raise Unanswered(self.peer) from error
        except asyncio.CancelledError as error:
            # Closing a retired replica's channel cancels its calls, though not their callers.
            if (caller := asyncio.current_task()) and not caller.cancelling():
                raise Unanswered(self.peer) from error
            raise

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        return *self.credential.items(), *onward_headers().items()

    def _translated(self, error: grpc.aio.AioRpcError, replica: Replica) -> ServiceError:
        trailers = error.trailing_metadata()
        if trailers.get(SHED_METADATA_KEY):
            return Overloaded(self.peer)
        if wait_s := trailers.get(RETRY_AFTER_METADATA_KEY):
            return RateLimited(error.details() or "", int(wait_s))
        if code := CODES.get(str(trailers.get(CODE_METADATA_KEY))):
            return ServiceError(code, error.details() or "")
        cause = f"{error.code().name}: {error.details()}"
        log.warning("call_failed", peer=self.peer, address=replica.target, cause=cause)
        unsent = (error.details() or "").startswith(_NO_CONNECTION)
        return Unsent(self.peer) if unsent else Unanswered(self.peer)


class _Local:
    def __init__(
        self, peer: str, services: tuple[Service, ...], deadline_s: float, capacity: Capacity
    ) -> None:
        self._peer = peer
        self._methods = {f"/{each.name}": each for each in methods_of(services, capacity)}
        self._deadline_s = deadline_s

    def unary_unary(self, path: str, **_codecs: Any) -> Unary:
        method = self._methods[path]

        async def call(request: Message) -> Message:
            try:
                async with asyncio.timeout(self._deadline_s):
                    return await method.unary(request, None)
            except TimeoutError as error:
                raise Unanswered(self._peer) from error

        return call

    def unary_stream(self, path: str, **_codecs: Any) -> Stream:
        method = self._methods[path]
        return lambda request: method.stream(request, None)


@asynccontextmanager
async def remote_channel(
    peer: str,
    addresses: str,
    effect_of: EffectOf,
    *,
    deadline_s: float,
    trust: TrustSettings | None = None,
    resolve: Resolver = system_resolver,
) -> AsyncIterator[Channel]:
    """A channel to every replica at the addresses."""
    trust = trust or TrustSettings()
    tokens = trust.service_tokens
    credential = {"authorization": f"Bearer {tokens[0]}"} if tokens else {}
    replicas = Replicas(
        peer, parse_addresses(peer, addresses), client_files(trust), resolve, deadline_s
    )
    async with replicas.connected():
        yield cast(Channel, _Remote(peer, replicas, effect_of, deadline_s, credential))


def local_channel(
    peer: str, *services: Service, deadline_s: float, process: ProcessSettings | None = None
) -> Channel:
    capacity = Capacity(peer, process or ProcessSettings())
    return cast(Channel, _Local(peer, services, deadline_s, capacity))


async def ping(channel: Channel, service_name: str, timeout_s: float) -> None:
    """Raises `unavailable` unless a replica has all that it needs. A peer in this process does."""
    remote: object = channel
    if not isinstance(remote, _Remote):
        return
    best_first = sorted(remote.replicas.all, key=lambda each: each.state)
    if not best_first:
        raise ServiceError(Code.UNAVAILABLE, f"The {remote.peer} service's name is not in DNS.")
    # All at once, so that a replica that hangs does not hide one that is well.
    asked = [asyncio.create_task(each.fault(service_name, timeout_s)) for each in best_first]
    try:
        for answer in asyncio.as_completed(asked):
            if await answer is None:
                return
    finally:
        for each in asked:
            each.cancel()
    raise ServiceError(Code.UNAVAILABLE, str(asked[0].result()))
