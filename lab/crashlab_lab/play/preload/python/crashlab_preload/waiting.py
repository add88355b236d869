"""Knowing when every thread waits, and telling the lab until when.

The time is in a file. Over a socket the lab announces each round, and a thread of ours answers,
once the others have nothing left to do, with the first of their deadlines. `strategy/sleepers.py`
is the other end. Nothing here takes a lock, since a signal's handler may enter it at any point.
"""

from __future__ import annotations

import _socket
import _thread
import json
import mmap
import os
import select
import struct
import sys
import time
from _queue import SimpleQueue
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

real_s, real_sleep = time.monotonic, time.sleep

_LATE_MS = 1
"""A real sleep overruns a little, and a bot that asks "has over a minute passed?" needs that."""
_FOR_EVER_S = 10**9
_LOOK_AGAIN_MS = 20
_PARKED_AFTER_S = 2
_WAIT_FOR_ANSWERS = ("http.", "httpcore.", "urllib3.", "curl_cffi.", "pycurl", "grpc.")


class Wait:
    """What one thread waits for."""

    def __init__(
        self,
        is_ready: Callable[[], object] = bool,
        until_ms: int | None = None,
        files: Sequence[tuple[int, int]] = (),
        for_child: bool = False,
    ) -> None:
        """`files` are descriptors, each with the events of `poll` that end the wait."""
        self.is_ready = is_ready
        self.until_ms = until_ms
        self.files = files
        self.for_child = for_child
        self.bell: SimpleQueue[None] = SimpleQueue()
        self.has_event = False

    def is_over(self) -> bool:
        is_due = self.until_ms is not None and self.until_ms <= now_ms()
        return is_due or self.has_event or bool(self.is_ready())


waits: dict[int, Wait] = {}
"""By thread. A thread leaves before it takes what it waited for, so it never just seems idle."""
activity = 0
"""Goes up whenever the bot waits or makes a request."""

_shown: mmap.mmap
_watcher: Any = None


def now_ms() -> int:
    return int(struct.unpack("<d", _shown)[0])


def nudge() -> None:
    """Has the watcher look again, because a wait may be over."""
    with suppress(OSError):
        _watcher.nudges.send(b".")


class waiting_in:
    """Marks this thread as idle for as long as the wait is not over."""

    def __init__(self, wait: Wait) -> None:
        self._wait = wait

    def __enter__(self) -> None:
        global activity
        activity += 1
        self._outer = waits.get(_thread.get_ident())
        self._wait.for_child |= bool(self._outer and self._outer.for_child)
        waits[_thread.get_ident()] = self._wait
        nudge()

    def __exit__(self, *_: object) -> None:
        if self._outer:
            waits[_thread.get_ident()] = self._outer
        else:
            waits.pop(_thread.get_ident(), None)


def deadline_ms(timeout_s: float | None) -> int | None:
    if timeout_s is None or timeout_s > _FOR_EVER_S:
        return None
    return now_ms() + round(timeout_s * 1_000) + _LATE_MS


def wait_for(
    is_ready: Callable[[], object], until_ms: int | None, files: Sequence[tuple[int, int]] = ()
) -> bool:
    """False if the time came first."""
    wait = Wait(is_ready, until_ms, files)
    with waiting_in(wait):
        while not wait.is_over():
            if sys.is_finalizing():  # The watcher is gone.
                break
            wait.bell.get()
    return wait.has_event or bool(is_ready())


def spin() -> None:
    """Returns once the lab has moved the clock on."""
    before_ms = now_ms()
    _watcher.tell({"spins": True})
    while now_ms() == before_ms:
        real_sleep(0.0002)


def _is_in_a_request(frame: Any) -> bool:
    while frame and not str(frame.f_globals.get("__name__")).startswith(_WAIT_FOR_ANSWERS):
        frame = frame.f_back
    return frame is not None


class _Parked:
    """Threads that block where we cannot see, as in `input` or in C, are known by lying still."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, int, float, float]] = {}
        self._known: dict[int, tuple[Any, int]] = {}

    def includes(self, thread: int, frame: Any) -> bool:
        place = frame, frame.f_lasti
        if self._known.get(thread) == place:
            return True
        seen = self._seen.get(thread)
        if not seen or seen[:2] != place:
            self._seen[thread] = (*place, real_s(), time.process_time())
        elif real_s() - seen[2] > _PARKED_AFTER_S:
            del self._seen[thread]
            computes = time.process_time() - seen[3] > _PARKED_AFTER_S / 20
            if not (computes or _is_in_a_request(frame)):
                self._known[thread] = place
        return False


class _Watcher:
    def __init__(self, folder: str, any_request: Callable[[], bool]) -> None:
        self._any_request = any_request
        self._lab = _socket.socket(_socket.AF_UNIX)
        self._lab.connect(f"{folder}/socket")
        self.nudges, self._nudged = _socket.socketpair()
        self.nudges.setblocking(False)
        self._parked = _Parked()
        self._round: int | None = None
        self._claim: dict[str, Any] = {"round": None}
        self.tell({"pid": os.getpid()})

    def tell(self, news: dict[str, Any]) -> None:
        self._lab.sendall(json.dumps(news).encode() + b"\n")

    def close(self) -> None:
        for each in (self._lab, self.nudges, self._nudged):
            each.close()

    def run(self) -> None:
        timeout_ms = 0
        with suppress(OSError):
            while self._listen(timeout_ms):
                claim = self._look()
                if claim != self._claim:
                    self._claim = claim
                    self.tell(claim)
                timeout_ms = _LOOK_AGAIN_MS

    def _listen(self, timeout_ms: int) -> bool:
        """Until anything happens. False once the lab has gone."""
        ours = [(each.fileno(), select.POLLIN) for each in (self._lab, self._nudged)]
        theirs = [file for wait in [*waits.values()] if not wait.has_event for file in wait.files]
        ready = _ready([*ours, *theirs], timeout_ms)
        if self._nudged.fileno() in ready:
            self._nudged.recv(4_096)
        if self._lab.fileno() in ready:
            rounds = self._lab.recv(65_536).split()
            if not rounds:
                return False
            self._round = int(rounds[-1])
        return True

    def _look(self) -> dict[str, Any]:
        """Wakes each thread whose wait is over, and gives what the lab is to be told."""
        before = dict(waits)
        frames = sys._current_frames()
        del frames[_thread.get_ident()]
        is_idle = not getattr(sys.modules.get("threading"), "_limbo", None)
        for wait in before.values():
            wait.has_event = wait.has_event or bool(wait.files and _ready(wait.files, 0))
            if wait.is_over():
                wait.bell.put(None)
                is_idle = False
        unseen = [self._parked.includes(*each) for each in frames.items() if each[0] not in before]
        if not (is_idle and all(unseen)) or self._any_request() or before != waits:
            return {"round": None}
        deadlines = [wait.until_ms for wait in before.values() if wait.until_ms is not None]
        return {
            "round": self._round,
            "untilMs": min(deadlines, default=None),
            "hasChildren": any(wait.for_child for wait in before.values()),
        }


def _ready(files: Sequence[tuple[int, int]], timeout_ms: int) -> set[int]:
    poll, wanted = select.poll(), dict.fromkeys((file for file, _ in files), 0)
    for file, events in files:
        wanted[file] |= events
        poll.register(file, wanted[file])
    return {file for file, _ in poll.poll(timeout_ms)}


def follow(folder: str, any_request: Callable[[], bool]) -> None:
    global _shown
    with open(f"{folder}/now", "rb") as file:  # noqa: PTH123
        _shown = mmap.mmap(file.fileno(), 8, prot=mmap.PROT_READ)

    def watch() -> None:
        global _watcher
        _watcher = _Watcher(folder, any_request)
        _thread.start_new_thread(_watcher.run, ())

    def watch_the_child() -> None:
        _watcher.close()
        waits.clear()
        watch()

    watch()
    os.register_at_fork(after_in_child=watch_the_child)
