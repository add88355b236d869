"""Accounts, keys, runs, events and shares."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _partial_index(name: str, table: str, columns: list[str], where: str, unique: bool) -> None:
    condition = sa.text(where)
    op.create_index(
        name, table, columns, unique=unique, sqlite_where=condition, postgresql_where=condition
    )


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("email", sa.String, nullable=False, unique=True),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "api_keys",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column(
            "account_id", sa.String, sa.ForeignKey("accounts.id"), nullable=False, index=True
        ),
        sa.Column("key_hash", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
        sa.Column("last_used_at_ms", sa.BigInteger),
        sa.Column("revoked_at_ms", sa.BigInteger),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("account_id", sa.String, sa.ForeignKey("accounts.id"), nullable=False),
        sa.Column("token_hash", sa.String, nullable=False, unique=True),
        sa.Column("setup", sa.LargeBinary, nullable=False),
        sa.Column("started_at_ms", sa.BigInteger, nullable=False),
        sa.Column("deadline_ms", sa.BigInteger, nullable=False),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("last_at_ms", sa.BigInteger, nullable=False),
        sa.Column("spent", sa.String, nullable=False),
        sa.Column("market_state", sa.LargeBinary, nullable=False),
        sa.Column("finished_at_ms", sa.BigInteger),
        sa.Column("agent_name", sa.String, nullable=False),
        sa.Column("scenario", sa.String, nullable=False),
        sa.Column("verdict", sa.Integer),
        sa.Column("grade", sa.Integer),
        sa.Column("score", sa.Integer),
    )
    op.create_index("ix_runs_by_account", "runs", ["account_id", "started_at_ms", "id"])
    _partial_index("ix_runs_open", "runs", ["deadline_ms"], "finished_at_ms IS NULL", unique=False)
    op.create_table(
        "events",
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("account_id", sa.String, nullable=False),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("used_quote_id", sa.String),
        sa.Column("idempotency_hash", sa.String),
    )
    for name, column in (("used_quote", "used_quote_id"), ("idempotency", "idempotency_hash")):
        where = f"{column} IS NOT NULL"
        _partial_index(f"ix_events_{name}", "events", ["run_id", column], where, unique=True)
    op.create_table(
        "shares",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("account_id", sa.String, nullable=False),
        sa.Column("run_id", sa.String, sa.ForeignKey("runs.id"), nullable=False, index=True),
        sa.Column("token_hash", sa.String, nullable=False, unique=True),
        sa.Column("created_at_ms", sa.BigInteger, nullable=False),
    )
