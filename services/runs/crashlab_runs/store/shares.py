"""Public links to ended runs."""

from contextlib import suppress

from sqlalchemy import func, insert, select, update
from sqlalchemy.exc import IntegrityError

from crashlab_kit.clock import Clock
from crashlab_protos.v1.accounts_pb2 import ShareSummary
from crashlab_runs.credentials import SHARE_TOKEN_PREFIX, hashed, new_id, new_secret
from crashlab_runs.model import RunRef
from crashlab_runs.store.database import LOOKUP, Database
from crashlab_runs.store.tables import IS_ACTIVE, accounts, runs, shares

_LIVE = shares.c.revoked_at_ms.is_(None)


class Shares:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def create(self, run: RunRef, token: str | None = None) -> str:
        """To make the same link again changes nothing."""
        token = token or new_secret(SHARE_TOKEN_PREFIX)
        statement = insert(shares).values(
            id=new_id("share"),
            account_id=run.account_id,
            run_id=run.run_id,
            token_hash=hashed(token),
            created_at_ms=self._clock(),
        )
        with suppress(IntegrityError):
            await self._database.write(run.account_id, lambda c: c.execute(statement))
        return token

    async def find(self, token: str) -> RunRef | None:
        query = select(shares.c.run_id, shares.c.account_id)
        query = query.join(accounts, accounts.c.id == shares.c.account_id)
        query = query.where(shares.c.token_hash == hashed(token), _LIVE, IS_ACTIVE)
        row = await self._database.read(LOOKUP, lambda c: c.execute(query).first())
        return RunRef(*row) if row else None

    async def live(
        self, account_id: str, limit: int | None, run_id: str = ""
    ) -> list[ShareSummary]:
        """The newest links of an account, or of one of its runs."""
        query = select(
            *shares.c["id", "run_id", "created_at_ms"], *runs.c["agent_name", "scenario"]
        ).join_from(shares, runs)
        query = query.where(shares.c.account_id == account_id, _LIVE)
        if run_id:
            query = query.where(shares.c.run_id == run_id)
        query = query.order_by(shares.c.created_at_ms.desc()).limit(limit)
        rows = await self._database.scan(account_id, lambda c: c.execute(query).all())
        return [ShareSummary(**row._asdict()) for row in rows]

    async def revoke(self, account_id: str, share_id: str) -> str | None:
        """The id of the link's run, if the account has such a link."""
        statement = (
            update(shares)
            .where(shares.c.account_id == account_id, shares.c.id == share_id)
            .values(revoked_at_ms=func.coalesce(shares.c.revoked_at_ms, self._clock()))
            .returning(shares.c.run_id)
        )
        run_id: str | None = await self._database.write(account_id, lambda c: c.scalar(statement))
        return run_id
