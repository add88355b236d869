"""Telling those who watch a run that it has changed. Only a hint: they read the ledger by seq."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Changes:
    def __init__(self) -> None:
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    def announce(self, run_id: str) -> None:
        for watcher in self._watchers.get(run_id, ()):
            watcher.set()

    @contextmanager
    def watching(self, run_id: str) -> Iterator[asyncio.Event]:
        changed = asyncio.Event()
        self._watchers[run_id].add(changed)
        try:
            yield changed
        finally:
            self._watchers[run_id].discard(changed)
            if not self._watchers[run_id]:
                del self._watchers[run_id]
