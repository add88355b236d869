"""Load from this process, and what it costs the servers."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import psutil

Call = Callable[[], Awaitable[object]]


async def repeat(call: Call, times: int, *, callers: int) -> None:
    """Each caller makes its next call once its last is answered."""
    turns = iter(range(times))

    async def caller() -> None:
        for _ in turns:
            await call()

    await asyncio.gather(*(caller() for _ in range(callers)))


async def rate(call: Call, *, callers: int, for_s: float) -> float:
    """Calls a second. Bounded by time, so that a slow machine does not make it take longer."""
    started_s = time.perf_counter()

    async def caller() -> int:
        answered = 0
        while time.perf_counter() < started_s + for_s:
            await call()
            answered += 1
        return answered

    answered = sum(await asyncio.gather(*(caller() for _ in range(callers))))
    return answered / (time.perf_counter() - started_s)


async def milliseconds(call: Call, times: int) -> float:
    """The mean time of a call made alone. Unlike a median, it counts the occasional stall."""
    started_s = time.perf_counter()
    await repeat(call, times, callers=1)
    return 1_000 * (time.perf_counter() - started_s) / times


def cpu_seconds(pid: int) -> float:
    """What a process and its children have used so far."""
    parent = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (parent, *parent.children(recursive=True)))
