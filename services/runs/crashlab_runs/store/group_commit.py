"""Writing to SQLite. Writes that queue up behind one sync to disk share the next.

Statements run on the event loop, where each takes microseconds; in a thread, each would also have
to win the interpreter's lock back. Only the commit, which waits for the disk, goes to a thread.
"""

import asyncio
import sqlite3
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar, cast

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from crashlab_runs.store.backend import Work

T = TypeVar("T")
_Write = tuple[Work[Any], Future[Any]]

LOCK_PATIENCE_S = 10
_LOCK_PAUSE_S = 0.002
_WRITES_PER_COMMIT = 64


class GroupCommit:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        # Straight to the driver: a savepoint through SQLAlchemy costs more than the work.
        self._driver = cast(sqlite3.Connection, connection.connection.dbapi_connection)
        self._driver.execute("PRAGMA busy_timeout=0")
        self._thread = ThreadPoolExecutor(1, "ledger-commit")
        self._waiting: deque[_Write] = deque()
        self._writing: asyncio.Task[None] | None = None

    def write(self, work: Work[T]) -> Future[T]:
        outcome: Future[T] = Future()
        self._waiting.append((work, outcome))
        if self._writing is None or self._writing.done():
            self._writing = asyncio.create_task(self._write_waiting())
        return outcome

    def close(self) -> None:
        if self._writing:
            self._writing.cancel()
        self._thread.shutdown()
        self._connection.close()

    async def _write_waiting(self) -> None:
        while count := min(len(self._waiting), _WRITES_PER_COMMIT):
            group = [self._waiting.popleft() for _ in range(count)]
            try:
                answers = await self._commit(group)
            except Exception as error:
                if isinstance(error, sqlite3.Error):
                    error = OperationalError(None, None, error)
                unanswered = (outcome for _, outcome in group if not outcome.cancelled())
                answers = [partial(outcome.set_exception, error) for outcome in unanswered]
            for answer in answers:
                answer()

    async def _commit(self, group: list[_Write]) -> list[partial[None]]:
        await self._begin()
        try:
            wanted = [write for write in group if write[1].set_running_or_notify_cancel()]
            answers = [self._apart(*write) for write in wanted]
            await asyncio.get_running_loop().run_in_executor(self._thread, self._driver.commit)
        except Exception:
            self._driver.rollback()
            raise
        return answers

    async def _begin(self) -> None:
        """Another process may be writing, and SQLite's own wait for it would stop the loop."""
        give_up_at_s = time.monotonic() + LOCK_PATIENCE_S
        while True:
            try:
                self._driver.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > give_up_at_s:
                    raise
            await asyncio.sleep(_LOCK_PAUSE_S)

    def _apart(self, work: Work[T], outcome: Future[T]) -> partial[None]:
        """Do work that can fail without its group, and give what tells its caller afterwards."""
        self._driver.execute("SAVEPOINT work")
        try:
            answer = partial(outcome.set_result, work(self._connection))
        except Exception as error:
            if not self._driver.in_transaction:  # SQLite gave up the whole group: the disk is full.
                raise
            self._driver.execute("ROLLBACK TO work")
            answer = partial(outcome.set_exception, error)
        self._driver.execute("RELEASE work")
        return answer
