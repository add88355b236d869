"""An account's calls take turns, so that a burst of them does not queue up ahead of others'."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from crashlab_kit.errors import RateLimited

AT_ONCE = 2
MAX_CALLS = 256
"""In progress and waiting. A call that waits takes up room at the gateway."""


@dataclass
class _Queue:
    turn: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))
    calls: int = 0


class Turns:
    def __init__(self) -> None:
        self._queues = WeakValueDictionary[str, _Queue]()

    @asynccontextmanager
    async def of(self, account_id: str) -> AsyncIterator[None]:
        queue = self._queues.setdefault(account_id, _Queue())
        if queue.calls >= MAX_CALLS:
            raise RateLimited(f"An account may have {MAX_CALLS} calls waiting for an answer.", 1)
        queue.calls += 1
        try:
            async with queue.turn:
                yield
        finally:
            queue.calls -= 1
