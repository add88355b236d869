"""Public links to ended runs."""

from sqlalchemy import insert, select

from crashlab_kit.clock import Clock
from crashlab_runs.credentials import SHARE_TOKEN_PREFIX, hashed, new_id, new_secret
from crashlab_runs.model import RunRef
from crashlab_runs.store.database import LOOKUP, Database
from crashlab_runs.store.tables import shares


class Shares:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def create(self, run: RunRef) -> str:
        token = new_secret(SHARE_TOKEN_PREFIX)
        statement = insert(shares).values(
            id=new_id("share"),
            account_id=run.account_id,
            run_id=run.run_id,
            token_hash=hashed(token),
            created_at_ms=self._clock(),
        )
        await self._database.write(run.account_id, lambda c: c.execute(statement))
        return token

    async def find(self, token: str) -> RunRef | None:
        query = select(shares.c.run_id, shares.c.account_id)
        query = query.where(shares.c.token_hash == hashed(token))
        row = await self._database.read(LOOKUP, lambda c: c.execute(query).first())
        return RunRef(*row) if row else None
