"""Accounts and their API keys."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, or_, select, update
from sqlalchemy.exc import IntegrityError

from crashlab_kit.clock import Clock
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.text import quoted
from crashlab_runs.credentials import API_KEY_PREFIX, hashed, new_id, new_secret
from crashlab_runs.store.database import LOOKUP, Database
from crashlab_runs.store.tables import IS_ACTIVE, accounts, api_keys, runs

MAX_KEY_NAME_CHARS = 100

# Without the quotes, brackets, commas, % and ! by which mail could go to another domain.
_EMAIL = re.compile(r"\w[\w.'+=&#$*/^~-]{0,63}@[\w-]{1,63}(\.[\w-]{1,63}){0,8}")
_LAST_USE_PRECISION_MS = 60_000
_LIVE_KEY = (
    select(*api_keys.c["id", "account_id", "last_used_at_ms"], accounts.c.suspended_at_ms)
    .join_from(api_keys, accounts)
    .where(api_keys.c.key_hash == bindparam("key"), api_keys.c.revoked_at_ms.is_(None))
)
_SUSPENDED = "This account is suspended. Ask whoever runs this server."


@dataclass(frozen=True)
class KeyInfo:
    id: str
    name: str
    created_at_ms: int
    last_used_at_ms: int | None
    revoked_at_ms: int | None


class KeyRef(NamedTuple):
    account_id: str
    key_id: str


def normal_email(address: str) -> str:
    email = address.strip().lower()
    if not _EMAIL.fullmatch(email):
        raise invalid(f"email {quoted(address)} is not an address like name@example.com.")
    return email


class Accounts:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def any_exist(self) -> bool:
        query = select(accounts.c.id).limit(1)
        return await self._database.read(LOOKUP, lambda c: c.scalar(query)) is not None

    async def find(self, email: str) -> str | None:
        query = select(accounts.c.id).where(accounts.c.email == normal_email(email))
        account_id: str | None = await self._database.read(LOOKUP, lambda c: c.scalar(query))
        return account_id

    async def find_or_create(self, email: str) -> str:
        if account_id := await self.find(email):
            return account_id
        account_id = new_id("acct")
        statement = insert(accounts).values(
            id=account_id, email=normal_email(email), created_at_ms=self._clock()
        )
        try:
            await self._database.write(account_id, lambda c: c.execute(statement))
        except IntegrityError:  # Someone else created it meanwhile.
            return await self.find_or_create(email)
        return account_id

    async def require_active(self, account_id: str) -> None:
        query = select(accounts.c.id).where(accounts.c.id == account_id, IS_ACTIVE)
        if not await self._database.read(LOOKUP, lambda c: c.scalar(query)):
            raise ServiceError(Code.FORBIDDEN, _SUSPENDED)

    async def create_key(self, account_id: str, name: str, key: str | None = None) -> str:
        """To make the same key again changes nothing."""
        name = " ".join(name.split()) or "unnamed"
        if len(name) > MAX_KEY_NAME_CHARS or "\0" in name:
            raise invalid(f"A key's name must be text of at most {MAX_KEY_NAME_CHARS} characters.")
        await self.require_active(account_id)
        key = key or new_secret(API_KEY_PREFIX)
        statement = insert(api_keys).values(
            id=new_id("key"),
            account_id=account_id,
            key_hash=hashed(key),
            name=name,
            created_at_ms=self._clock(),
        )
        with suppress(IntegrityError):
            await self._database.write(account_id, lambda c: c.execute(statement))
        return key

    async def keys(self, account_id: str) -> list[KeyInfo]:
        query = select(*api_keys.c[tuple(KeyInfo.__dataclass_fields__)])
        query = query.where(api_keys.c.account_id == account_id).order_by(api_keys.c.created_at_ms)
        rows = await self._database.read(account_id, lambda c: c.execute(query).all())
        return [KeyInfo(*row) for row in rows]

    async def locate_key(self, key_or_id: str) -> KeyRef | None:
        """Revoked or not."""
        query = select(api_keys.c.account_id, api_keys.c.id).where(
            or_(api_keys.c.id == key_or_id, api_keys.c.key_hash == hashed(key_or_id))
        )
        row = await self._database.read(LOOKUP, lambda c: c.execute(query).first())
        return KeyRef(*row) if row else None

    async def revoke_key(self, account_id: str, key_id: str) -> None:
        statement = update(api_keys).values(revoked_at_ms=self._clock())
        statement = statement.where(
            api_keys.c.account_id == account_id,
            api_keys.c.id == key_id,
            api_keys.c.revoked_at_ms.is_(None),
        )
        # Once they are overdue, the sweeper ends them.
        its_open_runs = update(runs).values(deadline_ms=runs.c.last_at_ms)
        its_open_runs = its_open_runs.where(
            runs.c.account_id == account_id,
            runs.c.finished_at_ms.is_(None),
            runs.c.key_id == key_id,
        )

        def work(connection: Connection) -> None:
            connection.execute(statement)
            connection.execute(its_open_runs)

        await self._database.write(account_id, work)

    async def authenticate(self, key: str) -> str | None:
        """The account of a live key."""
        found = await self.live_key(key)
        return found.account_id if found else None

    async def live_key(self, key: str) -> KeyRef | None:
        """Never cached, so that revoking takes effect everywhere."""
        rows = await self._database.read(
            LOOKUP, lambda c: c.execute(_LIVE_KEY, {"key": hashed(key)}).mappings().all()
        )
        if not rows:
            return None
        row, now_ms = rows[0], self._clock()
        if row["suspended_at_ms"] is not None:
            raise ServiceError(Code.UNAUTHORIZED, _SUSPENDED)

        def note_use(connection: Connection) -> None:
            statement = update(api_keys).where(api_keys.c.id == row["id"])
            connection.execute(statement.values(last_used_at_ms=now_ms))

        if now_ms - (row["last_used_at_ms"] or 0) >= _LAST_USE_PRECISION_MS:
            await self._database.write(row["account_id"], note_use)
        return KeyRef(row["account_id"], row["id"])
