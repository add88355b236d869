"""The ledger in one SQLite file, which processes on one machine can share."""

import asyncio
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from crashlab_runs.changes import Changes
from crashlab_runs.model import RunRef
from crashlab_runs.store.backend import Scope, Work
from crashlab_runs.store.schema import upgrade

T = TypeVar("T")
_Write = tuple[Work[Any], Future[Any]]

_READERS = 4
_WRITES_PER_COMMIT = 64
_POLL_S = 0.2


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        url = URL.create("sqlite", database=str(self._path))
        self._engine = create_engine(url, hide_parameters=True, pool_size=_READERS + 1)
        event.listen(self._engine, "connect", self._configure)
        self._readers = ThreadPoolExecutor(_READERS, "ledger-read")
        # SQLite takes one writer at a time, and a queue is fairer than its busy-wait.
        self._writer = ThreadPoolExecutor(1, "ledger-write")
        self._waiting: deque[_Write] = deque()

    def _configure(self, connection: Any, _record: object) -> None:
        for pragma in (
            "busy_timeout=10000",
            "synchronous=FULL",
            "journal_mode=WAL",
            "foreign_keys=ON",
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

    def read(self, scope: Scope, work: Work[T]) -> Future[T]:
        return self._readers.submit(self._read, work)

    def _read(self, work: Work[T]) -> T:
        with self._engine.connect() as connection:
            return work(connection)

    def write(self, scope: Scope, work: Work[T]) -> Future[T]:
        outcome: Future[T] = Future()
        self._waiting.append((work, outcome))
        self._writer.submit(self._commit_waiting)
        return outcome

    def _commit_waiting(self) -> None:
        """Writes that queued up behind one sync to disk share the next."""
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))[:_WRITES_PER_COMMIT]]
        group = [write for write in taken if write[1].set_running_or_notify_cancel()]
        if not group:
            return
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                answers = [_apart(connection, *write) for write in group]
        except Exception as error:
            answers = [partial(outcome.set_exception, error) for _, outcome in group]
        for answer in answers:
            answer()

    async def relay(self, changes: Changes) -> None:
        """One query a poll finds every run that has grown, however many streams are open."""
        seen = None
        while True:
            with suppress(DBAPIError):
                since = seen if changes.are_watched else None
                poll = self._readers.submit(self._read, partial(_grown_runs, after_rowid=since))
                grown, newest = await asyncio.wrap_future(poll)
                if since is None:  # Some may have begun to watch during the poll.
                    changes.wake_everyone()
                for run in grown:
                    changes.wake(run)
                seen = newest
            await asyncio.sleep(_POLL_S)

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        self._engine.dispose()


def _apart(connection: Connection, work: Work[T], outcome: Future[T]) -> partial[None]:
    """Do work that can fail without its group, and give what tells its caller after the commit."""
    # Straight to the driver: a savepoint through SQLAlchemy costs as much as the work.
    driver: Any = connection.connection.driver_connection
    driver.execute("SAVEPOINT work")
    try:
        answer = partial(outcome.set_result, work(connection))
    except Exception as error:
        if not driver.in_transaction:  # SQLite gave up the whole group, as on a full disk.
            raise
        driver.execute("ROLLBACK TO work")
        answer = partial(outcome.set_exception, error)
    driver.execute("RELEASE work")
    return answer


def _grown_runs(connection: Connection, after_rowid: int | None) -> tuple[set[RunRef], int]:
    """With one writer at a time, rowids are in the order of commits."""
    newest = connection.exec_driver_sql("SELECT max(rowid) FROM events").scalar() or 0
    if after_rowid is None or after_rowid == newest:
        return set(), newest
    query = "SELECT run_id, account_id FROM events WHERE rowid > ?"
    return {RunRef(*row) for row in connection.exec_driver_sql(query, (after_rowid,))}, newest
