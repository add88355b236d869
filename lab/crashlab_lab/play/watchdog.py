"""Ending agents that outstay their time, and all of them when the lab is stopped."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOPPED = "The lab was stopped."

End = Callable[[str], object]
"""Ends one agent, and is told why."""


class Watchdog:
    def __init__(self, timeout_s: float | None) -> None:
        self._timeout_s = timeout_s
        self._watched: list[End] = []
        self._lock = threading.Lock()
        self.stopped = False

    @contextmanager
    def watching(self, end: End, default_timeout_s: float | None = None) -> Iterator[None]:
        timer = None
        if timeout_s := self._timeout_s or default_timeout_s:
            why = f"The agent was still running after {timeout_s:g} s, and was ended."
            timer = threading.Timer(timeout_s, end, [why])
            timer.daemon = True
            timer.start()
        with self._lock:
            self._watched.append(end)
            too_late = self.stopped
        try:
            if too_late:
                end(STOPPED)
            yield
        finally:
            if timer:
                timer.cancel()
            with self._lock:
                self._watched.remove(end)

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            watched = list(self._watched)
        for end in watched:
            # An ending can take seconds, and none should wait for another.
            threading.Thread(target=end, args=[STOPPED], daemon=True).start()
