"""Runs the bot on the lab's clock, which stands still while it works and jumps while it waits."""

from __future__ import annotations

import os

from . import blocking, in_flight, waiting
from .clock import replace_in_time, show_date

_UPTIME_AT_START_MS = 1_000_000
_READS_BEFORE_A_SPIN = 50_000
_READS_IN_A_SPIN = 500
_MOST_TICKS_US = 400
"""Under half a millisecond, so that a wait which is worked out from the clock rounds as ever."""


class _Clock:
    """Each read is a microsecond on from the last, because bots divide by the time between two."""

    def __init__(self) -> None:
        self._shown_ms = 0
        self._reads = 0
        self._reads_left = _READS_BEFORE_A_SPIN
        self._activity = waiting.activity

    def now_ns(self) -> int:
        now_ms = waiting.now_ms()
        if now_ms != self._shown_ms:
            self._shown_ms, self._reads = now_ms, 0
        self._reads += 1
        if self._activity != waiting.activity:
            self._activity, self._reads_left = waiting.activity, _READS_BEFORE_A_SPIN
        self._reads_left -= 1
        if self._reads_left < 0:  # A bot that only ever looks at the clock is waiting too.
            self._reads_left = _READS_IN_A_SPIN
            if not in_flight.any_request():
                waiting.spin()
        return now_ms * 1_000_000 + min(self._reads, _MOST_TICKS_US) * 1_000


def install() -> None:
    waiting.follow(os.environ["CRASHLAB_SKIPPING"], in_flight.any_request)
    clock = _Clock()
    booted_ns = (waiting.now_ms() - _UPTIME_AT_START_MS) * 1_000_000

    def uptime_ns() -> int:
        return clock.now_ns() - booted_ns

    def uptime_s() -> float:
        return uptime_ns() / 1e9

    show_date(clock.now_ns)
    replace_in_time(
        monotonic=uptime_s, monotonic_ns=uptime_ns, perf_counter=uptime_s, perf_counter_ns=uptime_ns
    )
    blocking.install()
    in_flight.install()
