"""Telling a full disk from other failures, and finding out when it has room again."""

import secrets
import sqlite3

from sqlalchemy import Connection, delete, insert
from sqlalchemy.exc import DBAPIError

from crashlab_runs.store.tables import write_probes

ROOM_BYTES = 256 * 1024
"""More than a call writes, so that a disk which takes only small writes still counts as full."""
PROBE_SCOPE = "probe"

_POSTGRES_DISK_FULL = "53100"


def is_disk_full(error: DBAPIError) -> bool:
    return (
        getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error.orig, "sqlstate", None) == _POSTGRES_DISK_FULL
    )


def take_room(connection: Connection) -> None:
    """The bytes are random, since PostgreSQL would compress any others."""
    row = {"id": secrets.token_hex(), "account_id": PROBE_SCOPE}
    connection.execute(insert(write_probes), row | {"padding": secrets.token_bytes(ROOM_BYTES)})


def give_room_back(connection: Connection) -> None:
    connection.execute(delete(write_probes))
