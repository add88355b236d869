"""Telling those who watch a run that it has changed. Only a hint: they read the ledger by seq."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager

from crashlab_runs.model import RunRef

_MAX_UNSENT = 10_000


class Changes:
    def __init__(self) -> None:
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._unsent: deque[RunRef] = deque(maxlen=_MAX_UNSENT)
        self._any_unsent = asyncio.Event()

    def announce(self, run: RunRef) -> None:
        """This process has opened the run, or given it a new event."""
        self.wake(run)
        self._unsent.append(run)
        self._any_unsent.set()

    @contextmanager
    def watching(self, subject: str) -> Iterator[asyncio.Event]:
        """An event that is set on each change to a run, by its id or by its account's id.

        Clear it before reading, and read now and then without it, since a hint can be lost.
        """
        changed = asyncio.Event()
        self._watchers[subject].add(changed)
        try:
            yield changed
        finally:
            self._watchers[subject].discard(changed)
            if not self._watchers[subject]:
                del self._watchers[subject]

    # The rest is for the relay between processes.

    @property
    def are_watched(self) -> bool:
        return bool(self._watchers)

    def wake(self, run: RunRef) -> None:
        for subject in run:
            for watcher in self._watchers.get(subject, ()):
                watcher.set()

    def wake_everyone(self) -> None:
        for watchers in self._watchers.values():
            for watcher in watchers:
                watcher.set()

    async def take_announced(self) -> set[RunRef]:
        """The runs announced since the last call, once there are any."""
        await self._any_unsent.wait()
        runs = set(self._unsent)
        self._unsent.clear()
        self._any_unsent.clear()
        return runs
