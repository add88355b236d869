"""A ledger that dies with its process, for a lab that a command starts for itself."""

import sqlite3
from typing import TypeVar

from sqlalchemy import StaticPool, create_engine

from crashlab_runs.store.backend import Done, Scope, Work
from crashlab_runs.store.changes import Changes
from crashlab_runs.store.tables import metadata

T = TypeVar("T")

_SPILL_AT_KIB = 64 * 1024


def _connect() -> sqlite3.Connection:
    # With no name, SQLite keeps a database in memory, and spills it to a file that it deletes.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA journal_mode=MEMORY")
    connection.execute(f"PRAGMA cache_size=-{_SPILL_AT_KIB}")
    return connection


class Throwaway:
    """Nothing waits for a disk, so work is done at once: a thread would cost more than it does."""

    def __init__(self) -> None:
        self._engine = create_engine(
            "sqlite://", creator=_connect, poolclass=StaticPool, hide_parameters=True
        )
        self._connection = self._engine.connect()

    def migrate(self) -> None:
        self.prepare()

    def prepare(self) -> None:
        self.write("", metadata.create_all)

    def write(self, scope: Scope, work: Work[T]) -> Done[T]:
        with self._connection.begin():
            return Done(work(self._connection))

    def read(self, scope: Scope, work: Work[T]) -> Done[T]:
        """Nothing can write meanwhile, so it needs no transaction. SQLAlchemy may begin one."""
        try:
            return Done(work(self._connection))
        finally:
            self._connection.rollback()

    scan = read

    def free_bytes(self) -> None:
        """It has no disk of its own."""

    async def relay(self, changes: Changes) -> None:
        """No other process can write here."""

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()
