"""The ledger in one SQLite file, which processes on one machine can share."""

import asyncio
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from crashlab_runs.model import RunRef
from crashlab_runs.store.backend import Done, Scope, Work
from crashlab_runs.store.changes import Changes
from crashlab_runs.store.group_commit import LOCK_PATIENCE_S, GroupCommit
from crashlab_runs.store.schema import upgrade

T = TypeVar("T")

_SCANNERS = 4
_POLL_S = 0.2


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        url = URL.create("sqlite", database=str(self._path))
        self._engine = create_engine(url, hide_parameters=True, pool_size=_SCANNERS + 2)
        event.listen(self._engine, "connect", self._configure)
        self._scanners = ThreadPoolExecutor(_SCANNERS, "ledger-scan")
        self._kept = ExitStack()

    def _configure(self, connection: Any, _record: object) -> None:
        for pragma in (
            f"busy_timeout={1_000 * LOCK_PATIENCE_S}",
            "synchronous=FULL",
            "fullfsync=ON",  # On macOS, a plain sync leaves the data in the drive's cache.
            "journal_mode=WAL",
            "foreign_keys=ON",
            "temp_store=MEMORY",
        ):
            connection.execute(f"PRAGMA {pragma}")

    def migrate(self) -> str | None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite's own lock will not do: two processes that turn on WAL together do not wait.
        with FileLock(f"{self._path}.lock"), self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return upgrade(connection)

    def prepare(self) -> None:
        self.migrate()
        self._reader = self._kept.enter_context(self._engine.connect())
        self._writer = self._kept.enter_context(closing(GroupCommit(self._engine.connect())))

    def read(self, scope: Scope, work: Work[T]) -> Done[T]:
        """With a write-ahead log, a reader waits for no writer."""
        return Done(work(self._reader))

    def scan(self, scope: Scope, work: Work[T]) -> Future[T]:
        def on_own_connection() -> T:
            with self._engine.connect() as connection:
                return work(connection)

        return self._scanners.submit(on_own_connection)

    def write(self, scope: Scope, work: Work[T]) -> Future[T]:
        return self._writer.write(work)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._path.parent).free

    async def relay(self, changes: Changes) -> None:
        """One query a poll finds every run that has grown, however many streams are open."""
        seen = None
        while True:
            with suppress(DBAPIError):
                if seen is None:  # What happened before the first poll is unknown.
                    changes.wake(changes.watched)
                grown, seen = _grown_runs(self._reader, seen if changes.watched else None)
                for run in grown:
                    changes.wake(run)
            await asyncio.sleep(_POLL_S)

    def close(self) -> None:
        self._scanners.shutdown()
        self._kept.close()
        self._engine.dispose()


def _grown_runs(connection: Connection, after_rowid: int | None) -> tuple[set[RunRef], int]:
    """With one writer at a time, rowids are in the order of commits."""
    newest = connection.exec_driver_sql("SELECT max(rowid) FROM events").scalar() or 0
    if after_rowid is None or after_rowid == newest:
        return set(), newest
    query = "SELECT run_id, account_id FROM events WHERE rowid > ?"
    return {RunRef(*row) for row in connection.exec_driver_sql(query, (after_rowid,))}, newest
