"""Sign-in links, logins, revoked shares, and what lists and leaderboards read."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "sign_in_links",
        sa.Column("token_hash", sa.String, primary_key=True),
        sa.Column("account_id", sa.String, nullable=False, index=True),
        sa.Column("email", sa.String, nullable=False),
        sa.Column("expires_at_ms", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "logins",
        sa.Column("token_hash", sa.String, primary_key=True),
        sa.Column(
            "account_id", sa.String, sa.ForeignKey("accounts.id"), nullable=False, index=True
        ),
        sa.Column("expires_at_ms", sa.BigInteger, nullable=False),
    )
    op.add_column("shares", sa.Column("revoked_at_ms", sa.BigInteger))
    op.create_index("ix_shares_by_account", "shares", ["account_id", "created_at_ms"])
    op.add_column("runs", sa.Column("cause", sa.Integer))
    op.add_column("runs", sa.Column("task", sa.String))
    op.add_column("runs", sa.Column("twin", sa.Boolean))
    op.add_column("runs", sa.Column("board", sa.String))
    for column in ("agent_name", "scenario", "verdict", "grade"):
        columns = ["account_id", column, "started_at_ms", "id"]
        op.create_index(f"ix_runs_by_{column}", "runs", columns)
