import typer

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import out, run_async
from crashlab_runs.settings import DatabaseSettings

app = typer.Typer()


@app.command()
@with_settings
def migrate(*, database: DatabaseSettings) -> None:
    """Bring the ledger's schema up to date. Safe to repeat, and to run twice at once."""
    from crashlab_host.ledger import LATEST, migrate_database

    async def migrated() -> str | None:
        return migrate_database(database)

    before = run_async(migrated())
    if before == LATEST:
        out.print(f"The ledger is up to date, at revision {LATEST}.")
    elif before is None:
        out.print(f"Created the ledger, at revision {LATEST}.")
    else:
        out.print(f"Migrated the ledger from revision {before} to {LATEST}.")
