"""The chain profiles of its own that each account is using.

Each has its exchanges deployed, on an anvil of its own, and the market keeps only a few of those.
Without a limit, one account could have it start an anvil for every call.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from crashlab_kit.clock import Clock
from crashlab_kit.errors import RateLimited

MAX_IN_USE = 2
IN_USE_MS = 60_000


class OwnChains:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._until_ms: dict[str, dict[int, int]] = {}
        """By account, and then by the hash of a profile's text."""

    @contextmanager
    def using(self, account_id: str, chain_toml: str) -> Iterator[None]:
        """Raises RateLimited for one profile too many. One that fails to load is not counted."""
        now_ms, key, in_use = self._clock(), hash(chain_toml), self._in_use(account_id)
        if key not in in_use and len(in_use) >= MAX_IN_USE:
            wait_s = 1 + (min(in_use.values()) - now_ms) // 1_000
            rule = f"An account may use {MAX_IN_USE} chain profiles of its own within a minute."
            raise RateLimited(f"{rule} Try again in {wait_s} s.", wait_s)
        yield
        self._until_ms[account_id] = self._in_use(account_id) | {key: now_ms + IN_USE_MS}

    def _in_use(self, account_id: str) -> dict[int, int]:
        known, now_ms = self._until_ms.get(account_id, {}), self._clock()
        return {key: until_ms for key, until_ms in known.items() if until_ms > now_ms}
