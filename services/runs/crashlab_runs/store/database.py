"""Transactions, none of which keeps the event loop waiting.

Each names the account whose rows it may touch.
"""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import structlog
from platformdirs import user_data_path
from sqlalchemy.exc import DataError, DBAPIError, OperationalError

from crashlab_kit.background import in_background
from crashlab_kit.errors import Code, ServiceError, StartupError, invalid
from crashlab_kit.telemetry.dependencies import calling
from crashlab_kit.telemetry.metrics import COMMIT_SECONDS
from crashlab_kit.urls import SQLITE_URL_PREFIX
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store import space
from crashlab_runs.store.backend import LOOKUP, Backend, CommitInDoubt, Done, Scope, Work
from crashlab_runs.store.changes import Changes
from crashlab_runs.store.sqlite import Sqlite
from crashlab_runs.store.throwaway import Throwaway

__all__ = ["LOOKUP", "Database", "Scope", "migrate_database", "open_database"]

T = TypeVar("T")
_Begin = Callable[[Scope, Work[T]], Future[T] | Done[T]]

log = structlog.get_logger()

DEADLINE_S = 15
"""How long a transaction may take, its wait for a connection included."""


_DISK_FULL = "The ledger's disk is full."


def _unavailable(cause: object, told: str = "The ledger is unavailable.") -> ServiceError:
    log.error("database_unavailable", cause=str(cause))
    return ServiceError(Code.UNAVAILABLE, f"{told} Try again.")


class Database:
    def __init__(self, backend: Backend) -> None:
        self.changes = Changes()
        self._backend = backend
        self._was_full = False

    async def read(self, scope: Scope, work: Work[T]) -> T:
        """For rows that an index leads straight to."""
        with calling("database", "read"):
            return await self._outcome(self._backend.read, scope, work, commits=False)

    async def scan(self, scope: Scope, work: Work[T]) -> T:
        """For a read that may take long."""
        with calling("database", "scan"):
            return await self._outcome(self._backend.scan, scope, work, commits=False)

    async def write(self, scope: Scope, work: Work[T]) -> T:
        """Returns once the work is durable."""
        with calling("database", "write"), COMMIT_SECONDS.time():
            return await self._outcome(self._backend.write, scope, work, commits=True)

    async def ping(self) -> None:
        """Raises the error `unavailable` unless the database answers."""
        await self.read(LOOKUP, lambda c: c.exec_driver_sql("SELECT 1").all())

    async def check_space(self) -> None:
        """Raises `unavailable` while the disk is full. Reads go on working then."""
        free_bytes = self._backend.free_bytes()
        if free_bytes is not None and free_bytes < space.ROOM_BYTES:
            self._was_full = True
        elif self._was_full:
            # No call may come to show that there is room, since this process says it is not ready.
            with suppress(ServiceError):
                await self.write(space.PROBE_SCOPE, space.take_room)
                await self.write(space.PROBE_SCOPE, space.give_room_back)
                self._was_full = False
        if self._was_full:
            raise ServiceError(Code.UNAVAILABLE, _DISK_FULL)

    def relaying(self) -> AbstractAsyncContextManager[None]:
        """While this is open, `changes` also tells of what other processes commit."""
        return in_background(self._backend.relay(self.changes))

    async def _outcome(self, begin: _Begin[T], scope: Scope, work: Work[T], *, commits: bool) -> T:
        try:
            transaction = begin(scope, work)
            if isinstance(transaction, Done):
                return transaction.result
            async with asyncio.timeout(DEADLINE_S):
                return await asyncio.wrap_future(transaction)
        except TimeoutError:
            unavailable = _unavailable(f"no answer in {DEADLINE_S} s")
            never_began = isinstance(transaction, Future) and transaction.cancel()
            raise (CommitInDoubt() if commits and not never_began else unavailable) from None
        except DataError as error:
            raise invalid(
                "The request holds a value that cannot be stored: "
                "text with a NUL character, or a number that is too large."
            ) from error
        except DBAPIError as error:
            if space.is_disk_full(error):
                self._was_full = True
                raise _unavailable(error.orig, _DISK_FULL) from error
            if isinstance(error, OperationalError) or error.connection_invalidated:
                raise _unavailable(error.orig) from error
            raise


def _backend(settings: DatabaseSettings) -> Backend:
    if settings.throwaway:
        return Throwaway()
    if settings.database_url is None:
        folder = settings.data_dir or user_data_path("crashlab")
        return Sqlite(folder / "crashlab.db")
    url = settings.database_url.get_secret_value()
    if url.startswith(SQLITE_URL_PREFIX):
        return Sqlite(Path(url.removeprefix(SQLITE_URL_PREFIX)))
    from crashlab_runs.store.postgres import Postgres  # Its driver is slow to import.

    return Postgres(url, settings.database_connections)


@contextmanager
def _explaining(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, DBAPIError) as error:
        raise StartupError(f"{failure}: {getattr(error, 'orig', error)}") from error


def migrate_database(settings: DatabaseSettings) -> str | None:
    """Bring the schema up to date, and give the revision that it had."""
    with _explaining("Cannot migrate the ledger"), closing(_backend(settings)) as backend:
        return backend.migrate()


@contextmanager
def open_database(settings: DatabaseSettings) -> Iterator[Database]:
    with closing(_backend(settings)) as backend:
        with _explaining("Cannot open the ledger"):
            backend.prepare()
        yield Database(backend)
