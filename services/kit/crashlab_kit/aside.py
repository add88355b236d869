"""Long computations, kept off the event loop so that other callers do not wait for them."""

import asyncio
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SWITCH_INTERVAL_S = 50e-6
"""After each system call, the loop waits this long to run Python again. The default is 5 ms."""

_TIMER_SLACK_NS = 5_000_000


def _wait_patiently() -> None:
    """The short interval would also let this thread interrupt the loop, twenty times a millisecond.

    It does so when a timer runs out, and Linux lets each thread say how late its timers may be.
    """
    with suppress(OSError):
        Path(f"/proc/{threading.get_native_id()}/timerslack_ns").write_text(str(_TIMER_SLACK_NS))


# Threads share one core's worth of Python, so a second would only take more of it from the loop.
_WORKER = ThreadPoolExecutor(1, "aside", initializer=_wait_patiently)


def _giving_way(work: Callable[[], T]) -> T:
    usual_s = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    try:
        return work()
    finally:
        sys.setswitchinterval(usual_s)


async def aside(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    in_context = partial(copy_context().run, work, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(_WORKER, _giving_way, in_context)


async def aside_if(is_long: bool, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Short work is done on the spot, where it costs less and waits behind no one else's."""
    return await aside(work, *args, **kwargs) if is_long else work(*args, **kwargs)
