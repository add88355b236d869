"""The wall clock, which everything that needs it is handed."""

import time
from collections.abc import Callable

Clock = Callable[[], int]
"""Gives Unix milliseconds."""


def wall_clock_ms() -> int:
    return time.time_ns() // 1_000_000
