"""Long computations, kept off the event loop so that other callers do not wait for them."""

import asyncio
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_SWITCH_INTERVAL_S = 50e-6
"""After each system call, the loop waits this long to run Python again. The default is 5 ms."""

# Threads share one core's worth of Python, so a second would only take more of it from the loop.
_WORKER = ThreadPoolExecutor(1, "aside")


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
