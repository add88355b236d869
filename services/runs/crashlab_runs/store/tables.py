"""The tables. Each row carries its account's id. A change here needs a migration."""

from sqlalchemy import BigInteger, Index, Table, text
from sqlmodel import Field, SQLModel


class Account(SQLModel, table=True):
    __tablename__ = "accounts"

    id: str = Field(primary_key=True)
    email: str = Field(unique=True)
    created_at_ms: int = Field(sa_type=BigInteger)
    suspended_at_ms: int | None = Field(sa_type=BigInteger)


class ApiKey(SQLModel, table=True):
    __tablename__ = "api_keys"

    id: str = Field(primary_key=True)
    account_id: str = Field(foreign_key="accounts.id", index=True)
    key_hash: str = Field(unique=True)
    name: str
    created_at_ms: int = Field(sa_type=BigInteger)
    last_used_at_ms: int | None = Field(sa_type=BigInteger)
    revoked_at_ms: int | None = Field(sa_type=BigInteger)


class SignInLink(SQLModel, table=True):
    __tablename__ = "sign_in_links"

    token_hash: str = Field(primary_key=True)
    account_id: str = Field(index=True)
    """Made from the address, since no account exists until a link is used."""
    email: str
    expires_at_ms: int = Field(sa_type=BigInteger, index=True)


class Login(SQLModel, table=True):
    __tablename__ = "logins"

    token_hash: str = Field(primary_key=True)
    account_id: str = Field(foreign_key="accounts.id", index=True)
    expires_at_ms: int = Field(sa_type=BigInteger)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    condition = text(where)
    return Index(name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)


class Run(SQLModel, table=True):
    """A run's head: what the next call needs, so that it never reads the events before it."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_by_account", "account_id", "started_at_ms", "id"),
        *(
            Index(f"ix_runs_by_{column}", "account_id", column, "started_at_ms", "id")
            for column in ("agent_name", "scenario", "verdict", "grade")
        ),
        _partial_index("ix_runs_open", "deadline_ms", where="finished_at_ms IS NULL"),
        _partial_index("ix_runs_open_by_account", "account_id", where="finished_at_ms IS NULL"),
        _partial_index("ix_runs_ended", "finished_at_ms", where="finished_at_ms IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    account_id: str = Field(foreign_key="accounts.id")
    token_hash: str = Field(unique=True)
    key_id: str | None
    """The API key that opened it. Its token works only as long as that key does."""
    setup: bytes
    """A crashlab.v1.RunSetup."""
    started_at_ms: int = Field(sa_type=BigInteger)
    deadline_ms: int = Field(sa_type=BigInteger)

    seq: int
    last_at_ms: int = Field(sa_type=BigInteger)
    spent: str
    """Base units of USDG in digits, since they can pass 64 bits."""
    market_state: bytes
    """A crashlab.v1.MarketState."""
    finished_at_ms: int | None = Field(sa_type=BigInteger)
    judgement: bytes | None
    """A crashlab.v1.Report with only the verdict, the summary and the scorecard."""

    # Copies for lists and filters. The setup and the judgement stay the source.
    agent_name: str
    scenario: str
    """A placeholder while a blind run is open, so that no filter can find it out."""
    verdict: int | None
    grade: int | None
    score: int | None
    cause: int | None
    task: str | None
    twin: bool | None
    board: str | None
    """The leaderboard that an ended run counts on."""


class Event(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (
        Index("ix_events_by_type", "run_id", "type", "seq"),
        _partial_index(
            "ix_events_used_quote",
            *("run_id", "used_quote_id"),
            where="used_quote_id IS NOT NULL",
            unique=True,
        ),
        _partial_index(
            "ix_events_idempotency",
            *("run_id", "idempotency_hash"),
            where="idempotency_hash IS NOT NULL",
            unique=True,
        ),
    )

    run_id: str = Field(foreign_key="runs.id", primary_key=True)
    seq: int = Field(primary_key=True)
    account_id: str
    type: str
    body: bytes
    """A crashlab.v1.Event."""
    used_quote_id: str | None
    idempotency_hash: str | None


class Share(SQLModel, table=True):
    __tablename__ = "shares"
    __table_args__ = (Index("ix_shares_by_account", "account_id", "created_at_ms"),)

    id: str = Field(primary_key=True)
    account_id: str
    run_id: str = Field(foreign_key="runs.id", index=True)
    token_hash: str = Field(unique=True)
    created_at_ms: int = Field(sa_type=BigInteger)
    revoked_at_ms: int | None = Field(sa_type=BigInteger)


class Watch(SQLModel, table=True):
    """A replica that wants to hear of commits. Only PostgreSQL uses it."""

    __tablename__ = "watches"

    subject: str = Field(primary_key=True)
    """The id of a run or of an account."""
    listener: int = Field(primary_key=True)
    """The process id of the replica's listening connection."""
    account_id: str


class WriteProbe(SQLModel, table=True):
    """Written and deleted again, to learn whether a disk that was full has room."""

    __tablename__ = "write_probes"

    id: str = Field(primary_key=True)
    account_id: str
    padding: bytes


# Queries use Core, which costs a third of what the ORM does for a row.
metadata = SQLModel.metadata
accounts: Table = metadata.tables["accounts"]
api_keys: Table = metadata.tables["api_keys"]
sign_in_links: Table = metadata.tables["sign_in_links"]
logins: Table = metadata.tables["logins"]
runs: Table = metadata.tables["runs"]
events: Table = metadata.tables["events"]
shares: Table = metadata.tables["shares"]
write_probes: Table = metadata.tables["write_probes"]

IS_ACTIVE = accounts.c.suspended_at_ms.is_(None)
"""Every credential of an account works only while this holds."""
