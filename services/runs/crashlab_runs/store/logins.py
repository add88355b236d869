"""One-time sign-in links, and the logins that they are exchanged for."""

from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from crashlab_kit.clock import Clock
from crashlab_runs.credentials import LOGIN_PREFIX, SIGN_IN_PREFIX, hashed, new_secret
from crashlab_runs.store.database import LOOKUP, Database
from crashlab_runs.store.tables import IS_ACTIVE, accounts, logins
from crashlab_runs.store.tables import sign_in_links as links

LINK_LIFE_MINUTES = 15
LOGIN_LIFE_S = 30 * 24 * 3_600
MAX_LIVE_LINKS = 10
"""For one address, so that strangers with many IP addresses cannot flood its inbox."""

_EXPIRED_PER_SWEEP = 3
_CLAIM_LIFE_MS = 10_000


class Viewer(NamedTuple):
    account_id: str
    email: str


def _scope(email: str) -> str:
    return f"mail_{hashed(email)[:24]}"


class SignInLinks:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def create(self, email: str) -> str | None:
        """None when the address has too many already."""
        await self._sweep()
        token, scope, now_ms = new_secret(SIGN_IN_PREFIX), _scope(email), self._clock()
        live = select(func.count()).where(
            links.c.account_id == scope, links.c.expires_at_ms > now_ms
        )
        statement = insert(links).values(
            token_hash=hashed(token),
            account_id=scope,
            email=email,
            expires_at_ms=now_ms + LINK_LIFE_MINUTES * 60_000,
        )

        def work(connection: Connection) -> str | None:
            if connection.execute(live).scalar_one() >= MAX_LIVE_LINKS:
                return None
            connection.execute(statement)
            return token

        return await self._database.write(scope, work)

    async def email_of(self, *tokens: str) -> str | None:
        query = select(links.c.email).where(
            links.c.token_hash.in_([*map(hashed, tokens)]), links.c.expires_at_ms > self._clock()
        )
        email: str | None = await self._database.read(LOOKUP, lambda c: c.scalar(query))
        return email

    async def use(self, token: str, claim: str | None = None) -> str | None:
        """The link's address. Of two who race, the one who changes the row gets it.

        For a moment the link then answers to the secret `claim`, so a double click still works.
        """
        claim = claim or new_secret(SIGN_IN_PREFIX)
        email = await self.email_of(token, claim)
        if email is None:
            return None
        statement = update(links).where(links.c.token_hash.in_([hashed(token), hashed(claim)]))
        statement = statement.values(
            token_hash=hashed(claim), expires_at_ms=self._clock() + _CLAIM_LIFE_MS
        )
        changed = await self._database.write(_scope(email), lambda c: c.execute(statement).rowcount)
        return email if changed else None

    async def revoke(self, token: str) -> None:
        if email := await self.email_of(token):
            statement = delete(links).where(links.c.token_hash == hashed(token))
            await self._database.write(_scope(email), lambda c: c.execute(statement))

    async def revoke_all(self, email: str) -> None:
        statement = delete(links).where(links.c.account_id == _scope(email))
        await self._database.write(_scope(email), lambda c: c.execute(statement))

    async def _sweep(self) -> None:
        """Each new link clears more old ones than it adds, so strangers' addresses do not stay."""
        expired = links.c.expires_at_ms <= self._clock()
        query = select(links.c.account_id).where(expired).limit(_EXPIRED_PER_SWEEP)

        async def clear(scope: str) -> None:
            statement = delete(links).where(links.c.account_id == scope, expired)
            await self._database.write(scope, lambda c: c.execute(statement))

        for scope in await self._database.read(LOOKUP, lambda c: set(c.scalars(query))):
            await clear(scope)


class Logins:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def start(self, account_id: str, login: str | None = None) -> str:
        """To start the same login again changes nothing."""
        login, now_ms = login or new_secret(LOGIN_PREFIX), self._clock()
        expired = delete(logins).where(
            logins.c.account_id == account_id, logins.c.expires_at_ms <= now_ms
        )
        statement = insert(logins).values(
            token_hash=hashed(login),
            account_id=account_id,
            expires_at_ms=now_ms + LOGIN_LIFE_S * 1_000,
        )

        def work(connection: Connection) -> None:
            connection.execute(expired)
            connection.execute(statement)

        with suppress(IntegrityError):
            await self._database.write(account_id, work)
        return login

    async def viewer(self, login: str) -> Viewer | None:
        query = select(accounts.c.id, accounts.c.email).join_from(logins, accounts)
        query = query.where(
            logins.c.token_hash == hashed(login), logins.c.expires_at_ms > self._clock(), IS_ACTIVE
        )
        row = await self._database.read(LOOKUP, lambda c: c.execute(query).first())
        return Viewer(*row) if row else None

    async def end(self, account_id: str, login: str) -> None:
        statement = delete(logins).where(logins.c.token_hash == hashed(login))
        await self._database.write(account_id, lambda c: c.execute(statement))
