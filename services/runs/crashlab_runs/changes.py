"""Telling those who watch a run that it has changed. Only a hint: they read the ledger by seq."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from crashlab_runs.model import RunRef


class Changes:
    def __init__(self) -> None:
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    def announce(self, run: RunRef) -> None:
        """The run has been opened, or has a new event."""
        for subject in run:
            for watcher in self._watchers.get(subject, ()):
                watcher.set()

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
