"""The key that opened each run. It only adds, so older replicas go on serving."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("key_id", sa.String))
