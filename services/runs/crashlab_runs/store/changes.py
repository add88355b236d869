"""Telling those who watch a run that it has changed. Only a hint: they read the ledger by seq."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, KeysView
from contextlib import contextmanager

from crashlab_runs.model import RunRef

_MAX_UNSENT = 20_000


class Changes:
    """A subject is the id of a run, or of an account, which stands for all of its runs."""

    def __init__(self) -> None:
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._unsent: deque[str] = deque(maxlen=_MAX_UNSENT)
        self._has_news = asyncio.Event()

    def announce(self, run: RunRef) -> None:
        """This process has opened the run, or given it a new event."""
        self.wake(run)
        self.send_later(run)

    @contextmanager
    def watching(self, subject: str) -> Iterator[asyncio.Event]:
        """An event that is set on each change to the subject.

        Clear it before reading, and read now and then without it, since a hint can be lost.
        """
        changed = asyncio.Event()
        self._watchers[subject].add(changed)
        self._has_news.set()
        try:
            yield changed
        finally:
            self._watchers[subject].discard(changed)
            if not self._watchers[subject]:
                del self._watchers[subject]
                self._has_news.set()

    # The rest is for the relay between processes.

    @property
    def watched(self) -> KeysView[str]:
        return self._watchers.keys()

    def wake(self, subjects: Iterable[str]) -> None:
        for subject in subjects:
            for watcher in self._watchers.get(subject, ()):
                watcher.set()

    def send_later(self, subjects: Iterable[str]) -> None:
        self._unsent.extend(subjects)
        self._has_news.set()

    def take_announced(self) -> set[str]:
        subjects = set(self._unsent)
        self._unsent.clear()
        return subjects

    async def news(self) -> None:
        """Waits until, since the last call, a run was announced or a watch began or ended."""
        await self._has_news.wait()
        self._has_news.clear()
