"""Indexes for retention, and for a long run's events of one type."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    ended = sa.text("finished_at_ms IS NOT NULL")
    op.create_index(
        "ix_runs_ended", "runs", ["finished_at_ms"], sqlite_where=ended, postgresql_where=ended
    )
    op.create_index("ix_events_by_type", "events", ["run_id", "type", "seq"])
