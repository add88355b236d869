"""Doing many pieces of work a few at a time, in a way that a signal can stop."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_WIND_DOWN_S = 3
_MOST_DEFAULT_JOBS = 8
"""The lab's own process can use one core, so ever more jobs would only wait for it."""


class Interrupted(Exception):
    def __init__(self, signal_number: int) -> None:
        self.exit_status = 128 + signal_number


def default_jobs(*, runs_are_apart: bool) -> int:
    """Runs that could write to the same file take turns."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_DEFAULT_JOBS) if runs_are_apart else 1


@contextmanager
def handling_signals(handle: Callable[[int], None]) -> Iterator[None]:
    heeded = (number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN)
    before = {number: signal.signal(number, lambda n, _: handle(n)) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def work_through(
    items: Sequence[Item],
    work: Callable[[Item], Done],
    *,
    jobs: int,
    on_done: Callable[[Item, Done], None],
    cancel: Callable[[], None],
) -> None:
    """Calls `on_done` on this thread. On a signal or an exception, cancels the rest and raises."""
    waiting = deque(items)
    # Unlike other queues, this one may be put to from a signal handler.
    news = SimpleQueue[tuple[Item, Done] | Exception]()

    def worker() -> None:
        with suppress(IndexError):
            while True:
                item = waiting.popleft()
                try:
                    news.put((item, work(item)))
                except Exception as error:
                    waiting.clear()
                    news.put(error)

    # Daemons, because one that waits for a model's reply must not keep the process from ending.
    workers = [threading.Thread(target=worker, daemon=True) for _ in range(min(jobs, len(items)))]
    with handling_signals(lambda number: news.put(Interrupted(number))):
        try:
            for thread in workers:
                thread.start()
            for _ in items:
                if isinstance(latest := news.get(), Exception):
                    raise latest
                on_done(*latest)
        finally:
            waiting.clear()
            cancel()
            deadline = time.monotonic() + _WIND_DOWN_S
            for thread in filter(threading.Thread.is_alive, workers):
                thread.join(max(0, deadline - time.monotonic()))
