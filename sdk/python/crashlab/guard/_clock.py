"""What time it is. The latest account counts, since an earlier one makes a round look younger."""

import time
from collections.abc import Callable

from crashlab.guard._limits import MAX_CLOCK_GAP_SEC
from crashlab.guard._reader import Reader

Clock = Callable[[], float]

_YEAR_2100 = 4_102_444_800


def seconds(name: str, timestamp: float) -> int:
    if not 0 < timestamp < _YEAR_2100:
        unit = "in Unix seconds, not milliseconds, before 2100"
        raise ValueError(f"{name} must be {unit}: got {timestamp}.")
    return int(timestamp)


def present(reader: Reader, clock: Clock | None, claimed: int | None) -> tuple[int, int]:
    """The time to judge at, and how far the market's own time is behind it."""
    now = market_time = reader.timestamp()
    if clock or not reader.is_staged():
        now = max(now, seconds("The clock", (clock or time.time)()))
    if claimed is not None:
        if claimed < now - MAX_CLOCK_GAP_SEC:
            raise ValueError(
                f"now is {now - claimed:,} s in the past. Leave it out, or give {now}."
            )
        now = max(now, claimed)
    return now, now - market_time
