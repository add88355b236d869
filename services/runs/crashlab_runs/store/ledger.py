"""The ledger: each run's events, and the head row that sums them up."""

import asyncio
from collections import OrderedDict
from collections.abc import Sized
from contextlib import suppress
from typing import Any

from sqlalchemy import (
    Connection,
    RowMapping,
    Select,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from crashlab_kit.aside import aside_if
from crashlab_kit.errors import Code, ServiceError
from crashlab_protos.v1.events_pb2 import Event, Report
from crashlab_protos.v1.market_pb2 import MarketState
from crashlab_protos.v1.runs_pb2 import RunSetup
from crashlab_runs.credentials import hashed
from crashlab_runs.model import Entry, Head, RunRef, is_long
from crashlab_runs.store.backend import CommitInDoubt, Work
from crashlab_runs.store.database import LOOKUP, Database
from crashlab_runs.store.listing import ending_columns
from crashlab_runs.store.tables import IS_ACTIVE, accounts, api_keys, events, runs, shares

_REMEMBERED_TOKENS = 10_000
_DOUBT_PATIENCE_S = 5
_DOUBT_PAUSE_S = 0.2

# Built once: making a statement costs more than running it.
_KEY_REVOKED_AT = select(api_keys.c.revoked_at_ms).where(api_keys.c.id == runs.c.key_id)
_HEADS = select(runs, _KEY_REVOKED_AT.scalar_subquery().label("key_revoked_at_ms"))
_HEAD_BY_ID = _HEADS.where(runs.c.id == bindparam("run"))
_ACTIVE_HEAD = _HEAD_BY_ID.join_from(runs, accounts).where(IS_ACTIVE)
_REFS = select(runs.c.id, runs.c.account_id)
_BY_TOKEN = _REFS.where(runs.c.token_hash == bindparam("token"))
_INSERT_RUN = insert(runs)
_UPDATE_HEAD = update(runs).where(runs.c.id == bindparam("run"))
_INSERT_EVENT = insert(events)
_BODIES = select(events.c.body).where(events.c.run_id == bindparam("run")).order_by(events.c.seq)
_BETWEEN = _BODIES.where(events.c.seq > bindparam("after"), events.c.seq <= bindparam("through"))
_AT_SEQ = _BODIES.where(events.c.seq == bindparam("seq"))
_OF_TYPE = _BODIES.where(events.c.type == bindparam("type"))
_WITH_KEY = _BODIES.where(events.c.idempotency_hash == bindparam("key")).order_by(None)
_USING_QUOTE = _BODIES.where(events.c.used_quote_id == bindparam("quote")).order_by(None)


class Overtaken(Exception):
    """Another replica appended to the run first."""


def _head(row: RowMapping) -> Head:
    return Head(
        run_id=row["id"],
        account_id=row["account_id"],
        setup=RunSetup.FromString(row["setup"]),
        deadline_ms=row["deadline_ms"],
        seq=row["seq"],
        last_at_ms=row["last_at_ms"],
        spent=int(row["spent"]),
        market_state=MarketState.FromString(row["market_state"]),
        finished_at_ms=row["finished_at_ms"],
        judgement=row["judgement"] and Report.FromString(row["judgement"]),
        key_id=row["key_id"],
        key_revoked=row["key_revoked_at_ms"] is not None,
    )


def _moving_columns(head: Head) -> dict[str, Any]:
    return {
        "seq": head.seq,
        "last_at_ms": head.last_at_ms,
        "spent": str(head.spent),
        "market_state": head.market_state.SerializeToString(),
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
        # A token's run never changes, and to know it saves each call a transaction.
        self._run_of_token: OrderedDict[str, RunRef | None] = OrderedDict()

    async def open(self, head: Head, token: str, start: Event) -> None:
        row = _moving_columns(head) | {
            "id": head.run_id,
            "account_id": head.account_id,
            "token_hash": hashed(token),
            "key_id": head.key_id,
            "finished_at_ms": head.finished_at_ms,
            "setup": head.setup.SerializeToString(),
            "started_at_ms": start.at,
            "deadline_ms": head.deadline_ms,
            "agent_name": head.setup.agent_name,
            "scenario": head.setup.context.scenario,
        }
        event_row = _event_row(head, Entry(start))

        def work(connection: Connection) -> None:
            connection.execute(_INSERT_RUN, row)
            connection.execute(_INSERT_EVENT, event_row)

        await self._commit(head.ref, event_row, work)
        self._remember(hashed(token), head.ref)

    async def append(self, head: Head, entry: Entry, ending: Report | None) -> None:
        """Commit an entry, the head that follows from it and, if it ends the run, the result."""
        changes = _moving_columns(head) | {"run": head.run_id}
        if not head.is_open:  # Setting it at all makes SQLite rewrite the indexes on it.
            changes["finished_at_ms"] = head.finished_at_ms
        if ending:
            judgement = Report(
                verdict=ending.verdict, summary=ending.summary, scorecard=ending.scorecard
            )
            changes |= ending_columns(ending) | {"judgement": judgement.SerializeToString()}
        event_row = _event_row(head, entry)

        def work(connection: Connection) -> None:
            # (run, seq) is the primary key, so of two replicas that race, one fails here.
            connection.execute(_INSERT_EVENT, event_row)
            connection.execute(_UPDATE_HEAD, changes)

        try:
            await self._commit(head.ref, event_row, work)
        except IntegrityError as error:
            raise Overtaken from error

    async def postpone(self, head: Head) -> None:
        """Store a later deadline."""
        is_earlier = runs.c.id == head.run_id, runs.c.deadline_ms < head.deadline_ms
        change = update(runs).where(*is_earlier).values(deadline_ms=head.deadline_ms)

        def work(connection: Connection) -> None:
            connection.execute(change)

        await self._database.write(head.account_id, work)

    async def _commit(self, run: RunRef, event_row: dict[str, Any], work: Work[None]) -> None:
        try:
            await self._database.write(run.account_id, work)
        except CommitInDoubt:
            if not await self._settle_doubt(run, event_row, work):
                raise Overtaken from None
        self._database.changes.announce(run)

    async def _settle_doubt(self, run: RunRef, event_row: dict[str, Any], add: Work[None]) -> bool:
        """Find the event in its place, or put it there. False if another has taken the place."""

        def work(connection: Connection) -> bool:
            body = connection.scalar(_AT_SEQ, {"run": run.run_id, "seq": event_row["seq"]})
            if body is None:
                add(connection)  # If the first commit is still on its way, the key stops this.
            return body in (None, event_row["body"])

        with suppress(TimeoutError):
            async with asyncio.timeout(_DOUBT_PATIENCE_S):
                while True:
                    with suppress(IntegrityError, ServiceError):
                        return await self._database.write(run.account_id, work)
                    await asyncio.sleep(_DOUBT_PAUSE_S)
        raise CommitInDoubt

    async def head(self, run: RunRef) -> Head | None:
        return await self._head(run, _HEAD_BY_ID)

    async def _head(self, run: RunRef, query: Select[Any]) -> Head | None:
        rows = await self._database.read(
            run.account_id, lambda c: c.execute(query, {"run": run.run_id}).mappings().all()
        )
        head = _head(rows[0]) if rows else None
        return head if head and head.account_id == run.account_id else None

    async def head_by_token(self, token: str) -> Head | None:
        """None also while the run's account is suspended."""
        run = await self.run_of_token(token)
        head = await self._head(run, _ACTIVE_HEAD) if run else None
        if head and head.key_revoked:  # A leaked token's calls must not take its account's turns.
            self._remember(hashed(token), None)
        return head

    async def run_of_token(self, token: str) -> RunRef | None:
        token_hash = hashed(token)
        if token_hash not in self._run_of_token:
            for run in await self._find(_BY_TOKEN, token=token_hash):
                self._remember(token_hash, run)
        return self._run_of_token.get(token_hash)

    def _remember(self, token_hash: str, run: RunRef | None) -> None:
        self._run_of_token[token_hash] = run
        if len(self._run_of_token) > _REMEMBERED_TOKENS:
            self._run_of_token.popitem(last=False)

    async def overdue(self, now_ms: int, limit: int) -> list[RunRef]:
        query = _REFS.where(runs.c.finished_at_ms.is_(None), runs.c.deadline_ms < now_ms)
        return await self._find(query.order_by(runs.c.deadline_ms).limit(limit))

    async def ended_before(self, cutoff_ms: int, limit: int) -> list[RunRef]:
        query = _REFS.where(runs.c.finished_at_ms < cutoff_ms)
        return await self._find(query.order_by(runs.c.finished_at_ms).limit(limit))

    async def of_account(self, account_id: str) -> list[RunRef]:
        """Oldest first."""
        query = _REFS.where(runs.c.account_id == account_id).order_by(runs.c.started_at_ms)
        rows = await self._database.scan(account_id, lambda c: c.execute(query).all())
        return [RunRef(*row) for row in rows]

    async def _find(self, query: Select[Any, Any], **values: object) -> list[RunRef]:
        rows = await self._database.read(LOOKUP, lambda c: c.execute(query, values).all())
        return [RunRef(*row) for row in rows]

    async def count_open(self, account_id: str | None = None) -> int:
        query = select(func.count()).where(runs.c.finished_at_ms.is_(None))
        if account_id:
            query = query.where(runs.c.account_id == account_id)
        return await self._database.read(LOOKUP, lambda c: c.execute(query).scalar_one())

    async def delete(self, run: RunRef) -> None:
        def work(connection: Connection) -> None:
            for column in (shares.c.run_id, events.c.run_id, runs.c.id):
                connection.execute(delete(column.table).where(column == run.run_id))

        await self._database.write(run.account_id, work)
        self._database.changes.announce(run)

    async def events(self, head: Head, after: int = 0, through: int | None = None) -> list[Event]:
        """Events by seq, and none later than the head, so that the two always agree."""
        through = head.seq if through is None else min(through, head.seq)
        if through <= max(after, 0):
            return []
        found = await self._events(
            head, _BETWEEN, range(after, through), after=after, through=through
        )
        if not found:
            raise ServiceError(Code.NOT_FOUND, "The run has passed its retention and was deleted.")
        return found

    async def events_of_type(self, head: Head, event_type: str) -> list[Event]:
        return await self._events(head, _OF_TYPE, range(head.seq), type=event_type)

    async def event_with_key(self, head: Head, idempotency_key: str) -> Event | None:
        return next(iter(await self._events(head, _WITH_KEY, key=hashed(idempotency_key))), None)

    async def quote_was_used(self, head: Head, quote_id: str) -> bool:
        return bool(await self._events(head, _USING_QUOTE, quote=quote_id))

    async def _events(
        self, head: Head, query: Select[Any], among: Sized = (), **values: object
    ) -> list[Event]:
        """`among` are the seqs that the query may have to go through."""
        values["run"] = head.run_id
        fetch = self._database.scan if is_long(among) else self._database.read
        rows = await fetch(head.account_id, lambda c: c.execute(query, values).mappings().all())
        return await aside_if(is_long(rows), lambda: [Event.FromString(r["body"]) for r in rows])
