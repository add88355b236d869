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


def clock_for(reader: Reader, market_time: int, given: Clock | None) -> Callable[[], int]:
    """A clock that is never behind the market's own time."""
    if not given and reader.is_staged():
        return lambda: market_time
    return lambda: max(market_time, seconds("The clock", (given or time.time)()))


def present(clock_time: int, claimed: int | None) -> int:
    """The time to judge at, which a caller may move forward but not back."""
    if claimed is not None and claimed < clock_time - MAX_CLOCK_GAP_SEC:
        past = f"now is {clock_time - claimed:,} s in the past."
        raise ValueError(f"{past} Leave it out, or give {clock_time}.")
    return max(clock_time, claimed or 0)
