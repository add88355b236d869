"""The ledger in PostgreSQL, which any number of replicas can share."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import structlog
from psycopg.errors import InsufficientPrivilege, LockNotAvailable
from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from crashlab_kit.errors import StartupError
from crashlab_kit.postgres_engine import connection_parameters, postgres_engine
from crashlab_runs.store import row_security
from crashlab_runs.store.backend import CommitInDoubt, Scope, Work
from crashlab_runs.store.changes import Changes
from crashlab_runs.store.notifications import relay_forever
from crashlab_runs.store.schema import LATEST, revision_of, upgrade

T = TypeVar("T")

log = structlog.get_logger()

_MIGRATION_LOCK = int.from_bytes(b"crashlab")
_LOCK_TIMEOUT_MS = 5_000
_OTHER_OWNER = text("""
    SELECT pg_get_userbyid(relowner) FROM pg_class
    WHERE oid = to_regclass('alembic_version') AND NOT pg_has_role(relowner, 'USAGE')
""")


class Postgres:
    def __init__(self, url: str, connections: int) -> None:
        self._parameters = connection_parameters(url)
        self._engine = postgres_engine(self._parameters, connections)
        self._threads = ThreadPoolExecutor(connections, "ledger")

    def migrate(self) -> str | None:
        with self._engine.begin() as connection:
            # A migration takes as long as it takes, on a connection that no call gets afterwards.
            driver: Any = connection.connection.driver_connection
            driver.patience_s = None
            connection.detach()
            connection.exec_driver_sql(
                "SET LOCAL statement_timeout = 0;"
                "SET LOCAL idle_in_transaction_session_timeout = 0;"
                f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK});"
                # Calls queue up behind a migration that waits for a table, so it gives up soon.
                f"SET LOCAL lock_timeout = {_LOCK_TIMEOUT_MS};"
                # A migration that reads rows then fails, where it would silently find none.
                "SET LOCAL row_security = off"
            )
            if owner := connection.scalar(_OTHER_OWNER):
                raise StartupError(f"The ledger belongs to {owner}. Migrate it with that login.")
            try:
                before = upgrade(connection)
                row_security.enforce(connection)
            except DBAPIError as error:
                if isinstance(error.orig, InsufficientPrivilege):
                    raise StartupError(
                        f"This login cannot set up the ledger: {error.orig.diag.message_primary}. "
                        "Run `crashlab migrate` as the database's owner."
                    ) from error
                if not isinstance(error.orig, LockNotAvailable):
                    raise
                raise StartupError(
                    "A long transaction, such as a backup, holds one of the ledger's tables. "
                    "Nothing was changed. Run `crashlab migrate` again when it has ended."
                ) from error
            return before

    def prepare(self) -> None:
        with self._engine.connect() as connection:
            revision = revision_of(connection)
        if revision is None:
            self.migrate()
        elif revision != LATEST:
            # Other replicas are using it, so when it changes is the operator's decision.
            raise StartupError(
                f"The ledger's schema is at revision {revision}, and this Crashlab needs {LATEST}. "
                "Run `crashlab migrate`."
            )
        with self._engine.connect() as connection:
            row_security.verify(connection)

    def read(self, scope: Scope, work: Work[T]) -> Future[T]:
        return self._threads.submit(self._read, scope, work)

    scan = read

    def write(self, scope: Scope, work: Work[T]) -> Future[T]:
        return self._threads.submit(self._write, scope, work)

    def _read(self, scope: Scope, work: Work[T]) -> T:
        with self._transaction(scope) as connection:
            result = work(connection)
            connection.commit()  # A rollback would make the driver drop its prepared statements.
            return result

    def _write(self, scope: Scope, work: Work[T]) -> T:
        with self._transaction(scope) as connection:
            result = work(connection)
            try:
                connection.commit()
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                log.error("commit_in_doubt", cause=str(error.orig))
                raise CommitInDoubt from error
            return result

    @contextmanager
    def _transaction(self, scope: Scope) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            try:
                row_security.enter(connection, scope)
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise
                # The connection died in the pool, as in a restart. Nothing has been done yet.
                connection.rollback()
                row_security.enter(connection, scope)
            yield connection

    def free_bytes(self) -> None:
        """PostgreSQL does not say."""

    async def relay(self, changes: Changes) -> None:
        await relay_forever(self._parameters, changes)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._engine.dispose()
