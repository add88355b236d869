"""Decisions and what they have spent, in SQLite or PostgreSQL. Every method blocks.

Each policy's name has one row of totals. Every write locks that row first, so that one replica's
reading of what was spent, its decision and its reservation are a single step for all the others.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from filelock import FileLock
from platformdirs import user_data_path
from sqlalchemy.dialects import postgresql, sqlite

from crashlab_kit.clock import Clock
from crashlab_kit.errors import Code, ServiceError, StartupError, invalid
from crashlab_kit.postgres_engine import connection_parameters, postgres_engine
from crashlab_kit.text import quoted
from crashlab_kit.urls import SQLITE_URL_PREFIX
from crashlab_policy.settings import StoreSettings
from crashlab_protos.v1 import policy_pb2 as pb

CONNECTIONS = 8
_SCHEMA_LOCK = 0x706F6C696379
_PAGE = 500
REPEAT_WITHIN_MS = 10 * 60_000
"""Later, prices and the caps' periods have moved on, so the same request is decided afresh."""
_SQLITE_PRAGMAS = ("busy_timeout=10000", "journal_mode=WAL", "synchronous=FULL", "fullfsync=ON")

_SCHEMA = sa.MetaData()
_totals = sa.Table(
    "policy_totals",
    _SCHEMA,
    sa.Column("policy_name", sa.Text, primary_key=True),
    sa.Column("spent", sa.BigInteger, nullable=False),
)
_decisions = sa.Table(
    "policy_decisions",
    _SCHEMA,
    sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("caller", sa.Text, nullable=False),
    sa.Column("policy_name", sa.Text, nullable=False),
    sa.Column("policy_digest", sa.Text, nullable=False),
    sa.Column("subject_digest", sa.Text, nullable=False, index=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("spend", sa.BigInteger, nullable=False),
    sa.Column("decided_at_ms", sa.BigInteger, nullable=False),
    sa.Column("reported_at_ms", sa.BigInteger),
    sa.Column("transaction_hash", sa.Text),
    sa.Column("request", sa.LargeBinary, nullable=False),
    sa.Column("response", sa.LargeBinary, nullable=False),
    sa.Index("ix_policy_decisions_spending", "policy_name", "state", "decided_at_ms", "spend"),
)
_column = _decisions.c


class State(StrEnum):
    REFUSED = "refused"
    RESERVED = "reserved"
    CONFIRMED = "confirmed"
    RELEASED = "released"


_COUNTS = _column.state.in_([State.RESERVED.value, State.CONFIRMED.value])


class Key(NamedTuple):
    """Requests with equal keys ask for the same signature under the same limits."""

    caller: str
    policy_name: str
    policy_digest: str
    subject_digest: str


class Spent(NamedTuple):
    total: int
    within: dict[int, int]
    """By the period in seconds."""


class Stored(NamedTuple):
    request: pb.AuthorizeRequest
    response: pb.AuthorizeResponse
    subject_digest: str
    state: State
    decided_at_ms: int
    reported_at_ms: int | None
    transaction_hash: str | None


def _stored(row: sa.Row[Any]) -> Stored:
    return Stored(
        pb.AuthorizeRequest.FromString(row.request),
        pb.AuthorizeResponse.FromString(row.response),
        row.subject_digest,
        State(row.state),
        row.decided_at_ms,
        row.reported_at_ms,
        row.transaction_hash,
    )


def _standing(db: sa.Connection, key: Key, now_ms: int) -> pb.AuthorizeResponse | None:
    recent = _column.decided_at_ms > now_ms - REPEAT_WITHIN_MS
    same = (_column[name] == value for name, value in key._asdict().items())
    found = db.scalar(sa.select(_column.response).where(_COUNTS, recent, *same).limit(1))
    return None if found is None else pb.AuthorizeResponse.FromString(found)


def _add_to_total(db: sa.Connection, policy_name: str, spend: int) -> int:
    """Gives the new total, and holds the policy's lock until the transaction ends."""
    dialect = postgresql if db.dialect.name == "postgresql" else sqlite
    first = dialect.insert(_totals).values(policy_name=policy_name, spent=spend)
    added = first.on_conflict_do_update(
        index_elements=["policy_name"], set_={"spent": _totals.c.spent + spend}
    )
    return int(db.scalar(added.returning(_totals.c.spent)))


def _spent_since(db: sa.Connection, policy_name: str, since_ms: int) -> int:
    recent = _column.policy_name == policy_name, _COUNTS, _column.decided_at_ms > since_ms
    return int(db.scalar(sa.select(sa.func.sum(_column.spend)).where(*recent)) or 0)


def _own(db: sa.Connection, caller: str, decision_id: str) -> sa.Row[Any]:
    """Another caller's decision looks just like one that does not exist."""
    mine = sa.select(_decisions).where(_column.id == decision_id, _column.caller == caller)
    if not decision_id.isprintable() or (row := db.execute(mine).first()) is None:
        raise ServiceError(Code.NOT_FOUND, f"{caller} has no decision {quoted(decision_id)}.")
    return row


class Store:
    def __init__(self, engine: sa.Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = type(getattr(error, "orig", error)).__name__
            message = f"The store of decisions cannot be used ({cause}). Ask again."
            raise ServiceError(Code.UNAVAILABLE, message) from error

    def ping(self) -> None:
        with self._transaction() as db:
            db.execute(sa.select(_totals).limit(1)).all()

    def standing(self, key: Key) -> pb.AuthorizeResponse | None:
        """A recent decision that allowed the same thing, and has not been released."""
        with self._transaction() as db:
            return _standing(db, key, self._clock())

    def decide(
        self,
        key: Key,
        request: pb.AuthorizeRequest,
        periods_s: Iterable[int],
        judge: Callable[[Spent], pb.AuthorizeResponse],
    ) -> pb.AuthorizeResponse:
        """Store what `judge` answers, unless an equal request was allowed in the meantime."""
        name = key.policy_name
        with self._transaction() as db:
            total, now_ms = _add_to_total(db, name, 0), self._clock()
            if earlier := _standing(db, key, now_ms):
                return earlier
            within = {each: _spent_since(db, name, now_ms - 1_000 * each) for each in periods_s}
            response = judge(Spent(total, within))
            spend = int(response.spend) if response.allowed else 0
            row = {
                "id": response.decision_id,
                "state": (State.RESERVED if response.allowed else State.REFUSED).value,
                "spend": spend,
                "decided_at_ms": now_ms,
                "request": request.SerializeToString(),
                "response": response.SerializeToString(),
            }
            db.execute(_decisions.insert(), row | key._asdict())
            if spend:
                _add_to_total(db, name, spend)
            return response

    def report(self, caller: str, decision_id: str, state: State, mined_as: str | None) -> None:
        """Confirming outranks releasing: money that has left is spent, whatever was said before."""
        with self._transaction() as db:
            name = _own(db, caller, decision_id).policy_name
            _add_to_total(db, name, 0)
            row = _own(db, caller, decision_id)  # Again, since it may have changed before the lock.
            if row.state == state:
                return
            if row.state in (State.REFUSED, State.CONFIRMED):
                raise invalid(f"{decision_id} was {row.state}, so it cannot be {state}.")
            if State.RELEASED in (row.state, state):
                _add_to_total(db, name, -row.spend if state is State.RELEASED else row.spend)
            changed = _decisions.update().where(_column.seq == row.seq)
            news = {"reported_at_ms": self._clock(), "transaction_hash": mined_as}
            db.execute(changed.values(state=state.value, **news))

    def get(self, caller: str, decision_id: str) -> Stored:
        with self._transaction() as db:
            return _stored(_own(db, caller, decision_id))

    def history(self, policy_name: str) -> Iterator[Stored]:
        """Oldest first, a page at a time, so that no transaction stays open for long."""
        query = sa.select(_decisions).where(_column.policy_name == policy_name)
        last_seq = 0
        while True:
            with self._transaction() as db:
                page = query.where(_column.seq > last_seq).order_by(_column.seq).limit(_PAGE)
                rows = db.execute(page).all()
            if not rows:
                return
            yield from map(_stored, rows)
            last_seq = rows[-1].seq


def _configure_sqlite(connection: Any, _record: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _sqlite(path: Path, *, create: bool) -> sa.Engine:
    if not (create or path.exists()):
        raise StartupError(f"{path} does not exist. Give --data-dir or --policy-database-url.")
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, hide_parameters=True, pool_size=CONNECTIONS)
    sa.event.listen(engine, "connect", _configure_sqlite)
    if create:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            _SCHEMA.create_all(engine)
    return engine


def _postgres(url: str, *, create: bool) -> sa.Engine:
    engine = postgres_engine(connection_parameters(url, "--policy-database-url"), CONNECTIONS)
    if create:
        with engine.begin() as db:
            db.execute(sa.select(sa.func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            _SCHEMA.create_all(db)
    return engine


def _engine(settings: StoreSettings, *, create: bool) -> sa.Engine:
    if settings.policy_database_url is None:
        folder = settings.data_dir or user_data_path("crashlab")
        return _sqlite(folder.expanduser() / "policy.db", create=create)
    url = settings.policy_database_url.get_secret_value()
    if url.startswith(SQLITE_URL_PREFIX):
        return _sqlite(Path(url.removeprefix(SQLITE_URL_PREFIX)).expanduser(), create=create)
    return _postgres(url, create=create)


@contextmanager
def open_store(settings: StoreSettings, clock: Clock, *, create: bool) -> Iterator[Store]:
    try:
        engine = _engine(settings, create=create)
    except (sa.exc.DBAPIError, OSError) as error:
        cause = getattr(error, "orig", error)
        raise StartupError(f"The store of decisions cannot be opened: {cause}") from error
    try:
        yield Store(engine, clock)
    finally:
        engine.dispose()
