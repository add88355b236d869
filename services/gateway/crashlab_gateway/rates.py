"""Rate limits, per client address."""

import math
import time
from enum import Enum

from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import MovingWindowRateLimiter
from starlette.requests import Request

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
    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    async def spend(self, rate: Rate, request: Request) -> None:
        address = request.client.host if request.client else ""
        if self._enabled and not await self._limiter.hit(rate.limit, address):
            window = await self._limiter.get_window_stats(rate.limit, address)
            raise RateLimited(rate, max(1, math.ceil(window.reset_time - time.time())))
