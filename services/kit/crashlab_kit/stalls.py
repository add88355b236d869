"""When this process was not answering, so that nobody who waited for it is blamed for the time."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from crashlab_kit.clock import Clock

NOTICEABLE_MS = 500
"""A shorter wait is everyday latency, or the difference between two machines' clocks."""

_BEAT_MS = 250
_REMEMBERED = 32


class Period(NamedTuple):
    start_ms: int
    end_ms: int


def covered_ms(periods: Iterable[Period], within: Period) -> int:
    """How much of a period the others cover. Where they overlap, they count once."""
    covered, reached_ms = 0, within.start_ms
    for start_ms, end_ms in sorted(periods):
        start_ms, end_ms = max(start_ms, reached_ms), min(end_ms, within.end_ms)
        if end_ms > start_ms:
            covered, reached_ms = covered + end_ms - start_ms, end_ms
    return covered


class Stalls:
    """Finds the gaps in a heartbeat. All time before the process started is the first."""

    def __init__(self, clock: Clock, monotonic_s: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._monotonic_s = monotonic_s
        self._past = deque([Period(0, clock())], _REMEMBERED)
        self._last_beat_s: float | None = None

    def add(self, period: Period) -> None:
        self._past.append(period)

    def beat(self) -> None:
        self._past.extend(self._present())
        self._last_beat_s = self._monotonic_s()

    async def beat_forever(self) -> None:
        while True:
            self.beat()
            await asyncio.sleep(_BEAT_MS / 1_000)

    def periods(self) -> list[Period]:
        return [*self._past, *self._present()]

    def _present(self) -> list[Period]:
        """After a freeze, the calls that waited may be served before the next beat."""
        if self._last_beat_s is None:
            return []
        silent_ms, now_ms = int(1_000 * (self._monotonic_s() - self._last_beat_s)), self._clock()
        return [Period(now_ms - silent_ms, now_ms)] if silent_ms > _BEAT_MS + NOTICEABLE_MS else []
