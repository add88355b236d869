"""An ended run keeps the verdict and the scorecard that it was given."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("runs", sa.Column("judgement", sa.LargeBinary))
