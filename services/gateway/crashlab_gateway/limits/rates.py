"""Rate limits, per client address."""

from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from enum import Enum

from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from starlette.requests import HTTPConnection

from crashlab_gateway.limits.windows import Windows, WindowsDown
from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.errors import Code, ServiceError


class Rate(Enum):
    NEW_RUNS = 30, "new runs"
    TOOL_CALLS = 600, "tool calls"
    ACCOUNT_ACTIONS = 10, "key changes and requests for sign-in links"

    def __init__(self, per_minute: int, what: str) -> None:
        self.limit = RateLimitItemPerMinute(per_minute, namespace=what)
        self.what = what


class RateLimited(ServiceError):
    def __init__(self, rate: Rate, retry_after_s: int) -> None:
        super().__init__(
            Code.RATE_LIMITED,
            f"An address may make {rate.limit.amount} {rate.what} a minute. "
            f"Try again in {retry_after_s} s.",
        )
        self.retry_after_s = retry_after_s


class RateLimits:
    def __init__(self, settings: GatewaySettings) -> None:
        self._enabled = settings.rate_limits == "on"
        self._own = Windows(MemoryStorage())
        self._shared = None
        if self._enabled and settings.redis_url:
            from crashlab_gateway.limits.shared_rates import SharedWindows  # Slow to import.

            self._shared = SharedWindows(settings.redis_url.get_secret_value())

    def connected(self) -> AbstractAsyncContextManager[None]:
        return self._shared.connected() if self._shared else nullcontext()

    async def spend(self, rate: Rate, request: HTTPConnection) -> None:
        address = request.client.host if request.client else ""
        if self._enabled and (wait_s := await self._spend(rate, address)):
            raise RateLimited(rate, wait_s)

    async def _spend(self, rate: Rate, address: str) -> int | None:
        if self._shared:
            with suppress(WindowsDown):
                return await self._shared.spend(rate.limit, address)
        return await self._own.spend(rate.limit, address)
