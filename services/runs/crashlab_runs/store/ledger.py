"""The ledger: each run's events, and the head row that sums them up."""

from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError

from crashlab_protos.v1.events_pb2 import Event, Report
from crashlab_protos.v1.market_pb2 import MarketState
from crashlab_protos.v1.runs_pb2 import RunSetup
from crashlab_runs.credentials import hashed
from crashlab_runs.model import Entry, Head, RunRef
from crashlab_runs.store.database import LOOKUP, Database
from crashlab_runs.store.listing import ending_columns
from crashlab_runs.store.tables import events, runs

# Built once: making a statement costs more than running it.
_HEAD_BY_ID = select(runs).where(runs.c.id == bindparam("run"))
_HEAD_BY_TOKEN = select(runs).where(runs.c.token_hash == bindparam("token"))
_INSERT_RUN = insert(runs)
_UPDATE_HEAD = update(runs).where(runs.c.id == bindparam("run"))
_INSERT_EVENT = insert(events)
_BODIES = select(events.c.body).where(events.c.run_id == bindparam("run")).order_by(events.c.seq)
_BETWEEN = _BODIES.where(events.c.seq > bindparam("after"), events.c.seq <= bindparam("through"))
_OF_TYPE = _BODIES.where(events.c.type == bindparam("type"))
_WITH_KEY = _BODIES.where(events.c.idempotency_hash == bindparam("key")).order_by(None)
_USING_QUOTE = _BODIES.where(events.c.used_quote_id == bindparam("quote")).order_by(None)


class Overtaken(Exception):
    """Another replica appended to the run first."""


def _head(row: Row[Any]) -> Head:
    return Head(
        run_id=row.id,
        account_id=row.account_id,
        setup=RunSetup.FromString(row.setup),
        deadline_ms=row.deadline_ms,
        seq=row.seq,
        last_at_ms=row.last_at_ms,
        spent=int(row.spent),
        market_state=MarketState.FromString(row.market_state),
        finished_at_ms=row.finished_at_ms,
    )


def _moving_columns(head: Head) -> dict[str, Any]:
    return {
        "seq": head.seq,
        "last_at_ms": head.last_at_ms,
        "spent": str(head.spent),
        "market_state": head.market_state.SerializeToString(),
        "finished_at_ms": head.finished_at_ms,
    }


def _event_row(head: Head, entry: Entry) -> dict[str, Any]:
    return {
        "run_id": head.run_id,
        "seq": entry.event.seq,
        "account_id": head.account_id,
        "type": entry.event.type,
        "body": entry.event.SerializeToString(),
        "used_quote_id": entry.used_quote_id,
        "idempotency_hash": entry.idempotency_key and hashed(entry.idempotency_key),
    }


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def open(self, head: Head, token: str, start: Event) -> None:
        row = _moving_columns(head) | {
            "id": head.run_id,
            "account_id": head.account_id,
            "token_hash": hashed(token),
            "setup": head.setup.SerializeToString(),
            "started_at_ms": start.at,
            "deadline_ms": head.deadline_ms,
            "agent_name": head.setup.agent_name,
            "scenario": head.setup.context.scenario,
        }

        def work(connection: Connection) -> None:
            connection.execute(_INSERT_RUN, row)
            connection.execute(_INSERT_EVENT, _event_row(head, Entry(start)))

        await self._database.write(head.account_id, work)
        self._database.changes.announce(head.ref)

    async def append(self, head: Head, entry: Entry, ending: Report | None) -> None:
        """Commit an entry, the head that follows from it and, if it ends the run, the result."""
        changes = _moving_columns(head) | {"run": head.run_id}
        if ending:
            changes |= ending_columns(ending)

        def work(connection: Connection) -> None:
            # (run, seq) is the primary key, so of two replicas that race, one fails here.
            connection.execute(_INSERT_EVENT, _event_row(head, entry))
            connection.execute(_UPDATE_HEAD, changes)

        try:
            await self._database.write(head.account_id, work)
        except IntegrityError as error:
            raise Overtaken from error
        self._database.changes.announce(head.ref)

    async def head(self, run: RunRef) -> Head | None:
        row = await self._database.read(
            run.account_id, lambda c: c.execute(_HEAD_BY_ID, {"run": run.run_id}).first()
        )
        return _head(row) if row and row.account_id == run.account_id else None

    async def head_by_token(self, token: str) -> Head | None:
        row = await self._database.read(
            LOOKUP, lambda c: c.execute(_HEAD_BY_TOKEN, {"token": hashed(token)}).first()
        )
        return _head(row) if row else None

    async def overdue(self, now_ms: int, limit: int) -> list[RunRef]:
        query = select(runs.c.id, runs.c.account_id).limit(limit)
        query = query.where(runs.c.finished_at_ms.is_(None), runs.c.deadline_ms < now_ms)
        rows = await self._database.read(LOOKUP, lambda c: c.execute(query).all())
        return [RunRef(*row) for row in rows]

    async def events(self, head: Head, after: int = 0, through: int | None = None) -> list[Event]:
        """Events by seq, and none later than the head, so that the two always agree."""
        through = head.seq if through is None else min(through, head.seq)
        return await self._events(head, _BETWEEN, after=min(after, through), through=through)

    async def events_of_type(self, head: Head, event_type: str) -> list[Event]:
        return await self._events(head, _OF_TYPE, type=event_type)

    async def event_with_key(self, head: Head, idempotency_key: str) -> Event | None:
        return next(iter(await self._events(head, _WITH_KEY, key=hashed(idempotency_key))), None)

    async def quote_was_used(self, head: Head, quote_id: str) -> bool:
        return bool(await self._events(head, _USING_QUOTE, quote=quote_id))

    async def _events(self, head: Head, query: Select[Any], **values: object) -> list[Event]:
        values["run"] = head.run_id
        bodies = await self._database.read(
            head.account_id, lambda c: c.execute(query, values).scalars().all()
        )
        return [Event.FromString(body) for body in bodies]
