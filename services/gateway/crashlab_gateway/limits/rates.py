"""Rates for each client address. Runs holds each account to a tenth of these."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.requests import HTTPConnection

from crashlab_kit.errors import RateLimited
from crashlab_kit.rates.limiter import Rate, RateLimiter

NEW_RUNS = Rate("address", 300, "new runs")
TOOL_CALLS = Rate("address", 6_000, "tool calls")
LONG_BODIES = Rate("address", 3_000, "pieces of 8 KB in long bodies")
"""A body is parsed before its credential is checked, and takes the longer the more it holds."""
SHARE_VIEWS = Rate("address", 600, "views of share links")
SIGN_IN_LINKS = Rate("address", 10, "requests for sign-in links")

_REFUSAL_STANDS_S = 1


class AddressRates:
    def __init__(self, limiter: RateLimiter) -> None:
        self._limiter = limiter
        self._refusals: dict[tuple[Rate, str], RateLimited] = {}

    async def spend(self, rate: Rate, client: HTTPConnection, cost: int = 1) -> None:
        await self._limiter.spend(rate, client.client.host if client.client else "", cost)

    @asynccontextmanager
    async def counting(
        self, rate: Rate, client: HTTPConnection, credential: str
    ) -> AsyncIterator[None]:
        """Around a call that its account's own limit may refuse.

        Such a refusal is repeated here for a moment, and not counted. Otherwise one agent that
        ignored it would use up the address, and starve the other accounts there.
        """
        key = rate, credential
        if standing := self._refusals.get(key):
            raise RateLimited(standing.message, standing.retry_after_s)
        await self.spend(rate, client)
        try:
            yield
        except RateLimited as refusal:
            self._refusals[key] = refusal
            asyncio.get_running_loop().call_later(_REFUSAL_STANDS_S, self._refusals.pop, key, None)
            raise
