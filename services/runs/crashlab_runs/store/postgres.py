"""The ledger in PostgreSQL, which any number of replicas can share."""

import re
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
import structlog
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from crashlab_kit.errors import StartupError
from crashlab_runs.changes import Changes
from crashlab_runs.store import row_security
from crashlab_runs.store.backend import CommitInDoubt, Scope, Work
from crashlab_runs.store.notifications import relay_forever
from crashlab_runs.store.schema import LATEST, revision_of, upgrade

T = TypeVar("T")

log = structlog.get_logger()

_MIGRATION_LOCK = int.from_bytes(b"crashlab")

# The URL can override each. Together they notice a vanished server in about ten seconds.
_CONNECTION_DEFAULTS = {
    "application_name": "crashlab",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
    "target_session_attrs": "read-write",
}

# A frozen replica must not keep a run's rows locked. The search path is pinned because its
# default, "$user", would change with the role.
_SESSION = """
    SELECT set_config('statement_timeout', '10s', false),
           set_config('idle_in_transaction_session_timeout', '10s', false),
           set_config('search_path', quote_ident(coalesce(current_schema(), 'public')), false)
"""


def _parameters(url: str) -> dict[str, Any]:
    # The driver's own complaints quote the URL.
    unreadable = StartupError(
        "--database-url is not like postgresql://user:password@host:5432/database?option=value, "
        "or names an unknown option. Write % in a password as %25, and a space as %20."
    )
    try:
        given = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError):
        raise unreadable from None
    if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        raise unreadable
    return _CONNECTION_DEFAULTS | given


def _configure(connection: Any, _record: object) -> None:
    connection.execute(_SESSION)
    connection.commit()


class Postgres:
    def __init__(self, url: str, connections: int) -> None:
        self._parameters = _parameters(url)
        self._engine = create_engine(
            "postgresql+psycopg://",
            connect_args=self._parameters,
            hide_parameters=True,
            isolation_level="READ COMMITTED",
            pool_size=connections,
            max_overflow=0,
            use_native_hstore=False,
        )
        event.listen(self._engine, "connect", _configure)
        self._threads = ThreadPoolExecutor(connections, "ledger")

    def migrate(self) -> str | None:
        with self._engine.begin() as connection:
            connection.exec_driver_sql(
                "SET LOCAL statement_timeout = 0;"
                "SET LOCAL idle_in_transaction_session_timeout = 0;"
                f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK});"
                # Calls queue up behind a migration that waits for a table, so it gives up soon.
                "SET LOCAL lock_timeout = '5s';"
                # A migration that reads rows then fails, where it would silently find none.
                "SET LOCAL row_security = off"
            )
            before = upgrade(connection)
            row_security.enforce(connection)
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

    async def relay(self, changes: Changes) -> None:
        await relay_forever(self._parameters, changes)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._engine.dispose()
