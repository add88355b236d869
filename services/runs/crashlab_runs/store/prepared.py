"""The statements that every call runs.

In SQLite such a statement takes a fraction of the time that SQLAlchemy spends around it, so there
it is compiled once and given straight to the driver.
"""

import sqlite3
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, RowMapping, Select, Update
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

Statement = Select[*tuple[Any, ...]] | Insert | Update
Row = sqlite3.Row | RowMapping

_SQLITE = sqlite.dialect(paramstyle="named")


@cache
def _sql(statement: Statement, *names: str) -> str:
    return str(statement.compile(dialect=_SQLITE, column_keys=list(names)))


def run(connection: Connection, statement: Statement, values: Mapping[str, Any]) -> Sequence[Row]:
    """The rows of a statement that was built once, and whose values are all bound by name."""
    if connection.dialect.name != _SQLITE.name:
        result = connection.execute(statement, values)
        return result.mappings().all() if result.returns_rows else []
    driver: Any = connection.connection.dbapi_connection
    sql, cursor = _sql(statement, *values), driver.cursor()
    cursor.row_factory = sqlite3.Row
    try:
        rows: list[Row] = cursor.execute(sql, values).fetchall()
    except sqlite3.Error as error:
        raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error
    return rows
