"""What the operator of a shared server needs. It only adds, so older replicas go on serving."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("suspended_at_ms", sa.BigInteger))
    op.create_table(
        "watches",
        sa.Column("subject", sa.String, primary_key=True),
        sa.Column("listener", sa.Integer, primary_key=True),
        sa.Column("account_id", sa.String, nullable=False),
    )
    op.create_table(
        "write_probes",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("account_id", sa.String, nullable=False),
        sa.Column("padding", sa.LargeBinary, nullable=False),
    )
    is_open = sa.text("finished_at_ms IS NULL")
    op.create_index(
        "ix_runs_open_by_account",
        "runs",
        ["account_id"],
        sqlite_where=is_open,
        postgresql_where=is_open,
    )
