"""Transactions, run off the event loop. Each names the account whose rows it may touch."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from enum import Enum
from typing import Any, TypeVar

import structlog
from platformdirs import user_data_path
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, OperationalError

from crashlab_kit.errors import Code, ServiceError, StartupError
from crashlab_kit.metrics import COMMIT_SECONDS
from crashlab_runs.changes import Changes
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store.schema import migrate

T = TypeVar("T")
Work = Callable[[Connection], T]

log = structlog.get_logger()

_READERS = 4


class Lookup(Enum):
    LOOKUP = "lookup"


LOOKUP = Lookup.LOOKUP
"""The scope of work that must find out which account it is for, as from a credential."""

Scope = str | Lookup


class Database:
    def __init__(self, engine: Engine) -> None:
        self.changes = Changes()
        self._engine = engine
        self._readers = ThreadPoolExecutor(_READERS, "ledger-read")
        # SQLite takes one writer at a time, and a queue is fairer than its busy-wait.
        self._writer = ThreadPoolExecutor(1, "ledger-write")

    async def read(self, scope: Scope, work: Work[T]) -> T:
        return await self._transact(self._readers, work)

    async def write(self, scope: Scope, work: Work[T]) -> T:
        """Returns once the work is durable."""
        with COMMIT_SECONDS.time():
            return await self._transact(self._writer, work)

    async def ping(self) -> None:
        """Raises the error `unavailable` unless the database answers."""
        await self.read(LOOKUP, lambda c: c.exec_driver_sql("SELECT 1").all())

    def close(self) -> None:
        self._readers.shutdown()
        self._writer.shutdown()
        self._engine.dispose()

    async def _transact(self, threads: ThreadPoolExecutor, work: Work[T]) -> T:
        def transaction() -> T:
            with self._engine.begin() as connection:
                return work(connection)

        try:
            return await asyncio.get_running_loop().run_in_executor(threads, transaction)
        except OperationalError as error:
            log.error("database_unavailable", cause=str(error.orig))
            raise ServiceError(Code.UNAVAILABLE, "The ledger is unavailable. Try again.") from error


def _url(settings: DatabaseSettings) -> URL:
    if settings.database_url:
        return make_url(settings.database_url.get_secret_value())
    folder = (settings.data_dir or user_data_path("crashlab")).expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return URL.create("sqlite", database=str(folder / "crashlab.db"))


def _prepare_sqlite(connection: Any, _record: object) -> None:
    for pragma in ("busy_timeout=5000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def open_database(settings: DatabaseSettings) -> Iterator[Database]:
    """Open the ledger, and bring its schema up to date."""
    try:
        engine = create_engine(_url(settings), hide_parameters=True)
        event.listen(engine, "connect", _prepare_sqlite)
        migrate(engine)
    except (OSError, ArgumentError, OperationalError) as error:
        raise StartupError(f"Cannot open the ledger: {getattr(error, 'orig', error)}") from error
    database = Database(engine)
    try:
        yield database
    finally:
        database.close()
