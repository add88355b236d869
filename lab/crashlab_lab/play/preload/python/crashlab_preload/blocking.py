"""The standard library's ways to block, each made into a wait that the lab can see and skip."""

from __future__ import annotations

import _thread
import os
import select
import sys
from functools import wraps

from . import when_imported
from .clock import BuiltIn, replace_in_time
from .waiting import Wait, deadline_ms, nudge, real_sleep, wait_for, waiting_in, waits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _sleep(seconds: float) -> None:
    outer = waits.get(_thread.get_ident())
    # To wait for a child with a timeout, `subprocess` sleeps briefly, again and again.
    if seconds <= 0 or (outer and outer.for_child):
        real_sleep(seconds)
    else:
        wait_for(bool, deadline_ms(seconds))


class _Lock:
    """Events, conditions, queues, semaphores and futures all wait on one of these."""

    def __init__(self) -> None:
        self._real = _thread.allocate_lock()
        self._is_wanted = False
        self.locked = self._real.locked

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._real.acquire(False):
            return True
        if not blocking or timeout == 0:
            return False
        self._is_wanted = True
        until_ms = deadline_ms(None if timeout < 0 else timeout)
        while wait_for(lambda: not self._real.locked(), until_ms):
            if self._real.acquire(False):
                return True
        return False

    def release(self) -> None:
        self._real.release()
        if self._is_wanted:
            nudge()

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _at_fork_reinit(self) -> None:
        self._real._at_fork_reinit()  # type: ignore[attr-defined]


def _patch_threading(threading: Any) -> None:
    threading.Lock = threading._allocate_lock = _Lock
    threading._CRLock = None
    join, shutdown, delete = threading.Thread.join, threading._shutdown, threading.Thread._delete

    def joining(thread: Any, timeout: float | None = None) -> None:
        def has_ended() -> bool:
            return thread not in [*threading._active.values()] or not thread.is_alive()

        is_mistake = thread is threading.current_thread()
        if is_mistake or has_ended() or wait_for(has_ended, deadline_ms(timeout)):
            join(thread)

    def leaving(thread: Any) -> None:
        delete(thread)
        nudge()

    def shutting_down() -> None:
        """The main thread has nothing left to do but to outlast the others."""

        def are_done() -> bool:
            threads = [*threading._active.values()]
            return all(each.daemon or each is threading.main_thread() for each in threads)

        with waiting_in(Wait(are_done)):
            shutdown()

    threading.Thread.join, threading.Thread._delete = joining, leaving
    threading._shutdown = shutting_down


def _patch_queue(queue: Any) -> None:
    queue.SimpleQueue = queue._PySimpleQueue


def _patch_selectors(selectors: Any) -> None:
    """Through these asyncio waits, and so do servers and WebSocket clients."""

    def events_of(key: Any) -> int:
        reads, writes = key.events & selectors.EVENT_READ, key.events & selectors.EVENT_WRITE
        return (select.POLLIN if reads else 0) | (select.POLLOUT if writes else 0)

    def skippable(real_select: Any) -> Any:
        def selecting(selector: Any, timeout: float | None = None) -> Any:
            ready = real_select(selector, 0)
            if ready or (timeout is not None and timeout <= 0):
                return ready
            files = [(key.fd, events_of(key)) for key in selector.get_map().values()]
            wait_for(bool, deadline_ms(timeout), files)
            return real_select(selector, 0)

        return selecting

    kinds = "SelectSelector", "_PollLikeSelector", "EpollSelector", "KqueueSelector"
    for kind in filter(None, (getattr(selectors, name, None) for name in kinds)):
        kind.select = skippable(kind.select)


def _patch_uvloop(uvloop: Any) -> None:
    """Its timers are in C, so the bot gets asyncio's own loop."""
    uvloop.Loop = sys.modules["asyncio"].SelectorEventLoop


def _for_a_child(function: Callable[..., Any]) -> Any:
    @wraps(function)
    def waiting(*arguments: Any, **options: Any) -> Any:
        with waiting_in(Wait(for_child=True)):
            return function(*arguments, **options)

    return waiting


def _patch_subprocess(subprocess: Any) -> None:
    subprocess.Popen.wait = _for_a_child(subprocess.Popen.wait)
    subprocess.Popen.communicate = _for_a_child(subprocess.Popen.communicate)


def _patch_child_watchers(unix_events: Any) -> None:
    unix_events.can_use_pidfd = bool  # Without one, asyncio waits for a child in `waitpid`.


def install() -> None:
    replace_in_time(sleep=_sleep)
    waitpid = os.waitpid
    os.system = _for_a_child(os.system)
    os.waitpid = BuiltIn(
        lambda pid, how: (waitpid if how & os.WNOHANG else _for_a_child(waitpid))(pid, how),
        "waitpid",
    )
    when_imported("threading", _patch_threading)
    when_imported("queue", _patch_queue)
    when_imported("selectors", _patch_selectors)
    when_imported("subprocess", _patch_subprocess)
    when_imported("asyncio.unix_events", _patch_child_watchers)
    when_imported("uvloop", _patch_uvloop)
