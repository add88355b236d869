"""Connections to PostgreSQL that give up on a server which is gone, hung or demoted."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ReadOnlySqlTransaction
from psycopg.pq import TransactionStatus
from sqlalchemy import Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

from crashlab_kit.errors import StartupError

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
SESSION = """
    SELECT set_config('statement_timeout', '10s', false),
           set_config('idle_in_transaction_session_timeout', '10s', false),
           set_config('search_path', quote_ident(coalesce(current_schema(), 'public')), false)
"""


class ImpatientConnection(psycopg.Connection[Any]):
    """A hung server's kernel still answers keepalives, and would hold a thread for ever."""

    patience_s: float | None = 12

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.patience_s)
        except Exception as error:
            if self.pgconn.transaction_status != TransactionStatus.ACTIVE:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(f"the server did not answer: {error}") from error


def connection_parameters(url: str, option: str = "--database-url") -> dict[str, Any]:
    # The driver's own complaints quote the URL.
    unreadable = StartupError(
        f"{option} is not like postgresql://user:password@host:5432/database?option=value, "
        "or names an unknown option. Write % in a password as %25, and a space as %20."
    )
    try:
        given = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError):
        raise unreadable from None
    if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        raise unreadable
    return _CONNECTION_DEFAULTS | given


def postgres_engine(parameters: dict[str, Any], connections: int) -> Engine:
    engine = create_engine(
        "postgresql+psycopg://",
        connect_args=parameters,
        hide_parameters=True,
        isolation_level="READ COMMITTED",
        pool_size=connections,
        max_overflow=0,
        use_native_hstore=False,
    )
    event.listen(engine, "do_connect", _connect)
    event.listen(engine, "connect", _configure)
    event.listen(engine, "handle_error", _leave_read_only_server)
    return engine


def _connect(_dialect: object, _record: object, args: Any, options: Any) -> ImpatientConnection:
    return ImpatientConnection.connect(*args, **options)


def _configure(connection: Any, _record: object) -> None:
    connection.execute(SESSION)
    connection.commit()


def _leave_read_only_server(context: ExceptionContext) -> None:
    """After a failover, new connections find the new primary."""
    if isinstance(context.original_exception, ReadOnlySqlTransaction):
        context.is_disconnect = True
