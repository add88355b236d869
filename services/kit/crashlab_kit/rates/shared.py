"""Counting requests in Redis, so that all replicas draw on one allowance."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import structlog
from limits import RateLimitItem, RateLimitItemPerSecond
from limits.aio.storage import RedisStorage
from redis import DriverInfo, RedisError
from redis.asyncio import BlockingConnectionPool, SSLConnection

from crashlab_kit.background import in_background
from crashlab_kit.errors import StartupError
from crashlab_kit.rates.windows import Windows, WindowsDown
from crashlab_kit.telemetry.dependencies import calling
from crashlab_kit.telemetry.metrics import RATE_LIMIT_STORE_UP

log = structlog.get_logger()

TIMEOUT_S = 0.25
_PROBE_TIMEOUT_S = 1
_PROBE_INTERVAL_S = 1
_CONNECTIONS = 8  # A burst opens them all at once, and their TLS handshakes must fit the timeout.
# A probe counts a request as any other, so a Redis that answers but cannot write is down too.
_PROBE = RateLimitItemPerSecond(1_000, namespace="probes")


class _Pool(BlockingConnectionPool):
    """Its connections share one TLS context: to make one stops the event loop for tens of ms."""

    _tls: Any = None

    def make_connection(self) -> Any:
        connection = self.connection_class(**self.connection_kwargs)
        if isinstance(connection, SSLConnection):
            self._tls = connection.ssl_context = self._tls or connection.ssl_context
            self._tls.get()
        return connection


class SharedWindows:
    """After one failure no request waits for Redis again, until a probe finds that it is back."""

    def __init__(self, url: str) -> None:
        try:
            # Left to itself, each new connection searches the disk for its library's version.
            pool: Any = _Pool.from_url(url, max_connections=_CONNECTIONS, driver_info=DriverInfo())
            pool.make_connection()  # Opens nothing, but rejects unknown options.
        except OSError as error:
            raise StartupError(
                f"--redis-url names a PEM file that cannot be used: {error}"
            ) from None
        except (ValueError, TypeError, RedisError):  # Its message can quote the password.
            raise StartupError("--redis-url is not like redis://:password@host:6379/0.") from None
        self._pool = pool
        self._windows = Windows(
            RedisStorage(
                "async+redis://",
                implementation="redispy",
                key_prefix="crashlab",
                connection_pool=self._pool,
            )
        )
        self._up: bool | None = None

    async def spend(self, limit: RateLimitItem, holder: str, cost: int) -> int | None:
        if not self._up:
            raise WindowsDown
        return await self._spend(limit, holder, cost, TIMEOUT_S)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        await self._probe()
        try:
            async with in_background(self._probe_forever()):
                yield
        finally:
            with suppress(RedisError, OSError):
                await self._pool.disconnect()

    async def _spend(
        self, limit: RateLimitItem, holder: str, cost: int, timeout_s: float
    ) -> int | None:
        try:
            with calling("redis", "count"):
                async with asyncio.timeout(timeout_s):
                    return await self._windows.spend(limit, holder, cost)
        except (RedisError, OSError) as error:
            if self._up is not False:
                log.warning("rate_limit_store_down", cause=str(error) or "no answer in time")
            self._mark(up=False)
            raise WindowsDown from error

    async def _probe(self) -> None:
        with suppress(WindowsDown):
            await self._spend(_PROBE, "", 1, _PROBE_TIMEOUT_S)
            if self._up is False:
                log.info("rate_limit_store_up")
            self._mark(up=True)

    async def _probe_forever(self) -> None:
        while True:
            await asyncio.sleep(_PROBE_INTERVAL_S)
            await self._probe()

    def _mark(self, *, up: bool) -> None:
        self._up = up
        RATE_LIMIT_STORE_UP.labels("redis").set(up)
