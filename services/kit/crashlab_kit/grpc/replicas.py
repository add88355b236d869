"""A peer's replicas: finding them, watching their health, and taking turns among the best.

gRPC's own round robin looks a name up again only when a connection breaks, so it never meets an
added replica, and in a rolling restart it fails calls once all that it knows are draining.
"""

import asyncio
import itertools
import math
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from enum import IntEnum
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import grpc
import structlog
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from crashlab_kit.errors import MAX_MESSAGE_CHARS, StartupError
from crashlab_kit.grpc import health
from crashlab_kit.grpc.tls import PemFiles, Pems, channel_credentials
from crashlab_kit.settings import host_port, listed
from crashlab_kit.text import quoted

log = structlog.get_logger()

Resolver = Callable[[str], Awaitable[Collection[str]]]
"""Gives a host's IP addresses, or raises OSError."""

_LOOKUP_EVERY_S = 2
_FIRST_CONTACT_S = 2
_REWATCH_AFTER_S = 0.1
_RECONNECT_WITHIN_S = 2
_OPTIONS = [
    # A report holds up to 10,000 events.
    ("grpc.max_receive_message_length", 256 * 2**20),
    # An error's message travels as metadata, where one character can take 12 bytes.
    ("grpc.max_metadata_size", 16 * MAX_MESSAGE_CHARS),
    # The default backs off for two minutes, long after a restarted peer is up again.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # A machine that vanishes closes no socket.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_http_proxy", 0),
    # Nothing reads these statistics, and keeping them costs every call.
    ("grpc.enable_channelz", 0),
]


class Address(NamedTuple):
    host: str
    port: int


def parse_addresses(peer: str, text: str) -> list[Address]:
    def parse(item: str) -> Address:
        netloc = item.removeprefix("dns:///")
        with suppress(ValueError):
            parts = urlsplit(f"//{netloc}")
            if parts.netloc == netloc and parts.hostname and parts.port:
                return Address(parts.hostname.encode("idna").decode(), parts.port)
        raise StartupError(
            f"--{peer}-addr takes HOST:PORT, or several with commas between; got {quoted(item)}."
        )

    return [parse(item) for item in listed(text) or [text]]


async def system_resolver(host: str) -> set[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return {str(address[0]) for *_, address in found}


class State(IntEnum):
    """Best first. One that asks to be left alone still beats one that cannot be reached."""

    SERVING = 0
    NOT_SERVING = 1
    UNREACHABLE = 2


class Replica:
    def __init__(self, peer: str, address: Address, ip: str, pems: Pems | None) -> None:
        self.peer = peer
        self.target = host_port(ip, address.port)
        self.pems = pems
        self.state = State.UNREACHABLE
        self.lost_at_s = -math.inf
        """Infinite while it can be reached."""
        self.contacted = asyncio.Event()
        self._unary: dict[str, Any] = {}
        # Its certificate must be for the name that we were given, not for what that resolved to.
        options = [*_OPTIONS, ("grpc.default_authority", host_port(*address))]
        target = f"{'ipv6' if ':' in ip else 'ipv4'}:{self.target}"
        self.channel = (
            grpc.aio.secure_channel(target, channel_credentials(pems), options)
            if pems
            else grpc.aio.insecure_channel(target, options)
        )

    def unary(self, path: str, codecs: Mapping[str, Any]) -> Any:
        if path not in self._unary:
            self._unary[path] = self.channel.unary_unary(path, **codecs)
        return self._unary[path]

    async def fault(self, service: str, timeout_s: float) -> str | None:
        """Why it lacks something that the service needs, if it does."""
        check = self.channel.unary_unary(
            f"/{health.SERVICE_NAME}/Check",
            HealthCheckRequest.SerializeToString,
            HealthCheckResponse.FromString,
        )
        call = check(HealthCheckRequest(service=service), timeout=timeout_s)
        try:
            if (await call).status == HealthCheckResponse.SERVING:
                return None
        except grpc.aio.AioRpcError:
            return f"The {self.peer} service does not answer."
        faults = (await call.trailing_metadata()).get(health.FAULTS_METADATA_KEY)
        return str(faults or f"The {self.peer} service is stopping.")

    async def watch(self) -> None:
        watch = self.channel.unary_stream(
            f"/{health.SERVICE_NAME}/Watch",
            HealthCheckRequest.SerializeToString,
            HealthCheckResponse.FromString,
        )
        while True:
            cause = "It has stopped."
            try:
                # The first attempt fails fast, so that the log has the cause.
                answers = watch(HealthCheckRequest(), wait_for_ready=self.contacted.is_set())
                async for answer in answers:
                    serving = answer.status == HealthCheckResponse.SERVING
                    self._become(State.SERVING if serving else State.NOT_SERVING)
            except grpc.aio.AioRpcError as error:
                cause = error.details() or error.code().name
            self._become(State.UNREACHABLE, cause=cause)
            await asyncio.sleep(_REWATCH_AFTER_S)

    def _become(self, state: State, **details: str) -> None:
        if state != self.state or not self.contacted.is_set():
            name = state.name.lower()
            log.info("replica", peer=self.peer, address=self.target, state=name, **details)
        self.state = state
        reached = state is not State.UNREACHABLE
        self.lost_at_s = math.inf if reached else min(self.lost_at_s, time.monotonic())
        self.contacted.set()


class Replicas:
    def __init__(
        self,
        peer: str,
        addresses: Collection[Address],
        tls: PemFiles | None,
        resolve: Resolver,
        linger_s: float,
    ) -> None:
        self._peer = peer
        self._tls = tls
        self._resolve = resolve
        self._linger_s = linger_s
        self._by_address: dict[Address, dict[str, Replica]] = {each: {} for each in addresses}
        self._tasks: dict[Replica, asyncio.Task[None]] = {}
        self._turns = itertools.count()
        self.all: list[Replica] = []

    def pick(self, tried: Collection[Replica] = ()) -> Replica | None:
        untried = [each for each in self.all if each not in tried]
        if len(untried) < 2:
            return untried[0] if untried else None
        best_state = min(each.state for each in untried)
        best = [each for each in untried if each.state == best_state]
        return best[next(self._turns) % len(best)]

    async def await_reconnection(self, tried: Collection[Replica], until_s: float) -> None:
        """One replica may die just as another is back, before we have connected to that one.

        A peer that has been gone for longer is not waited for, so that calls do not pile up.
        """
        lost_at_s = max((each.lost_at_s for each in self.all), default=-math.inf)
        until_s = min(until_s, min(lost_at_s, time.monotonic()) + _RECONNECT_WITHIN_S)
        while time.monotonic() < until_s:
            if {each.state for each in self.all if each not in tried} != {State.UNREACHABLE}:
                return
            await asyncio.sleep(_REWATCH_AFTER_S)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """A peer that is not up yet is no error: services start in any order."""
        following = asyncio.create_task(self._follow())
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FIRST_CONTACT_S):
                    await self._look_up()
                    for replica in self.all:
                        await replica.contacted.wait()
            yield
        finally:
            tasks = [following, *self._tasks.values()]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            for replica in self._tasks:
                await replica.channel.close()

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(_LOOKUP_EVERY_S)
            await self._look_up()

    async def _look_up(self) -> None:
        pems = self._tls.current() if self._tls else None
        for address, known in self._by_address.items():
            try:
                ips = await self._resolve(address.host)
            except OSError as error:
                # What was known stays in use: DNS may be all that is down.
                log.warning("lookup_failed", peer=self._peer, host=address.host, cause=str(error))
                continue
            # A channel keeps the certificates that it was made with, so a renewal replaces it.
            for ip in [ip for ip, each in known.items() if ip not in ips or each.pems != pems]:
                gone = known.pop(ip)
                self._tasks[gone].cancel()
                self._tasks[gone] = asyncio.create_task(self._retire(gone))
            for ip in set(ips) - known.keys():
                known[ip] = new = Replica(self._peer, address, ip, pems)
                self._tasks[new] = asyncio.create_task(new.watch())
            self.all = [each for group in self._by_address.values() for each in group.values()]

    async def _retire(self, replica: Replica) -> None:
        await asyncio.sleep(self._linger_s)  # Calls in flight may still end well.
        await replica.channel.close()
        del self._tasks[replica]
