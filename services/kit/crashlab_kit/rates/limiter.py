"""Counting requests against rates: in Redis if there is one and it answers, or else in memory."""

from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage

from crashlab_kit.errors import RateLimited
from crashlab_kit.rates.windows import Windows, WindowsDown
from crashlab_kit.settings import RateSettings


class Rate:
    def __init__(self, holder: str, per_minute: int, what: str) -> None:
        self.limit = RateLimitItemPerMinute(per_minute, namespace=f"{holder}/{what}")
        self.rule = f"An {holder} is allowed {per_minute:,} {what} a minute."


class RateLimiter:
    def __init__(self, settings: RateSettings) -> None:
        self.enabled = settings.rate_limits == "on"
        self._own = Windows(MemoryStorage())
        self._shared = None
        if self.enabled and settings.redis_url:
            from crashlab_kit.rates.shared import SharedWindows  # Slow to import.

            self._shared = SharedWindows(settings.redis_url.get_secret_value())

    def connected(self) -> AbstractAsyncContextManager[None]:
        return self._shared.connected() if self._shared else nullcontext()

    async def spend(self, rate: Rate, holder: str, cost: int = 1) -> None:
        """Raises RateLimited, and then counts nothing."""
        if self.enabled and (wait_s := await self._spend(rate, holder, cost)):
            raise RateLimited(f"{rate.rule} Try again in {wait_s} s.", wait_s)

    async def _spend(self, rate: Rate, holder: str, cost: int) -> int | None:
        if self._shared:
            with suppress(WindowsDown):
                return await self._shared.spend(rate.limit, holder, cost)
        return await self._own.spend(rate.limit, holder, cost)
