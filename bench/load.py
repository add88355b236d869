"""Load from this process, and what it costs the servers."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import psutil

Call = Callable[[], Awaitable[object]]


async def repeat(call: Call, times: int, *, callers: int = 1) -> float:
    """The seconds that the calls take, when each caller makes its next once the last is answered."""
    turns = iter(range(times))

    async def caller() -> None:
        for _ in turns:
            await call()

    started_s = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(callers)))
    return time.perf_counter() - started_s


async def rate(call: Call, times: int, *, callers: int) -> float:
    """Calls a second."""
    return times / await repeat(call, times, callers=callers)


async def milliseconds(call: Call, times: int) -> float:
    """The mean time of a call made alone. Unlike a median, it counts the occasional stall."""
    return 1_000 * await repeat(call, times) / times


def cpu_seconds(pid: int) -> float:
    """What a process and its children have used so far."""
    parent = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in (parent, *parent.children()))
