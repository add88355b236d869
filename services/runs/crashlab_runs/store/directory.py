"""Accounts as the operator sees them."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, update

from crashlab_kit.clock import Clock
from crashlab_runs.store.database import LOOKUP, Database
from crashlab_runs.store.tables import accounts, metadata, runs


class AccountInfo(NamedTuple):
    id: str
    email: str
    created_at_ms: int
    suspended_at_ms: int | None
    runs: int
    open_runs: int


_INFO = (
    select(
        *accounts.c["id", "email", "created_at_ms", "suspended_at_ms"],
        func.count(runs.c.id),
        func.count(runs.c.id) - func.count(runs.c.finished_at_ms),
    )
    .outerjoin_from(accounts, runs)
    .group_by(accounts.c.id)
    .order_by(accounts.c.email)
)


class Directory:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def find(self, email: str | None = None) -> list[AccountInfo]:
        """The account with that address, or else all of them."""
        query = _INFO if email is None else _INFO.where(accounts.c.email == email)
        rows = await self._database.scan(LOOKUP, lambda c: c.execute(query).all())
        return list(map(AccountInfo._make, rows))

    async def set_suspended(self, account_id: str, *, suspended: bool) -> None:
        since_ms = func.coalesce(accounts.c.suspended_at_ms, self._clock()) if suspended else None
        statement = update(accounts).where(accounts.c.id == account_id)
        statement = statement.values(suspended_at_ms=since_ms)
        await self._database.write(account_id, lambda c: c.execute(statement))

    async def delete(self, account_id: str) -> None:
        """Its rows in every table, so that a new table cannot be forgotten."""

        def work(connection: Connection) -> None:
            for table in reversed(metadata.sorted_tables):
                owner = accounts.c.id if table is accounts else table.c.account_id
                connection.execute(delete(table).where(owner == account_id))

        await self._database.write(account_id, work)
