"""The schema's revisions. Each is a file in `migrations/versions` that begins with its number."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from crashlab_kit.errors import StartupError

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATIONS = Path(__file__).with_name("migrations")

REVISIONS = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
LATEST = REVISIONS[-1]


def revision_of(connection: Connection) -> str | None:
    """None for an empty database. One that a later Crashlab has migrated is refused."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in REVISIONS:
        raise StartupError(
            f"The ledger's schema is at revision {revision}, and this Crashlab knows only up to "
            f"{LATEST}. Upgrade Crashlab, or restore a backup from before the migration."
        )
    return revision


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> str | None:
    """Apply what is missing, and give the revision before. The caller keeps other migrators out."""
    before = revision_of(connection)
    if before != LATEST:
        from alembic import command  # Slow to import, and most starts have nothing to apply.

        command.upgrade(alembic_config(connection), LATEST)
    return before
