"""Moving windows of requests, wherever they are kept."""

import math
import time

from limits import RateLimitItem
from limits.aio.storage import Storage
from limits.aio.strategies import MovingWindowRateLimiter


class WindowsDown(Exception):
    """The place where windows are kept does not answer."""


class Windows:
    def __init__(self, storage: Storage) -> None:
        self._limiter = MovingWindowRateLimiter(storage)

    async def spend(self, limit: RateLimitItem, holder: str, cost: int) -> int | None:
        """Count a request, or give the seconds until there is room for it."""
        if await self._limiter.hit(limit, holder, cost=cost):
            return None
        window = await self._limiter.get_window_stats(limit, holder)
        return max(1, math.ceil(window.reset_time - time.time()))
