import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.table import Table

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import Exit, fail, out, run_async, utc_minute
from crashlab_runs.settings import DatabaseSettings

if TYPE_CHECKING:
    from crashlab_host.ledger import Administration

T = TypeVar("T")
Email = Annotated[str, typer.Option(help="The account's address.")]

app = typer.Typer(
    name="accounts", help="Manage accounts. Works while the server runs.", no_args_is_help=True
)


def _administer(settings: DatabaseSettings, work: Callable[["Administration"], Awaitable[T]]) -> T:
    from crashlab_host.ledger import open_administration

    async def opened() -> T:
        with open_administration(settings) as administration:
            return await work(administration)

    return run_async(opened())


@app.command("list")
@with_settings
def list_accounts(*, database: DatabaseSettings) -> None:
    """List every account. Times are UTC."""
    table = Table("Address", "Created", "Runs", "Open", "Suspended", box=None)
    table.columns[0].overflow = "fold"
    for each in _administer(database, lambda admin: admin.accounts()):
        created, suspended = utc_minute(each.created_at_ms), utc_minute(each.suspended_at_ms)
        table.add_row(each.email, created, f"{each.runs:,}", f"{each.open_runs:,}", suspended)
    out.print(table)


@app.command()
@with_settings
def suspend(email: Email, *, database: DatabaseSettings) -> None:
    """Stop an account's keys, logins, open runs and share links at once. Nothing is deleted."""
    _administer(database, lambda admin: admin.set_suspended(email, suspended=True))
    out.print(f"Suspended {email}.")


@app.command()
@with_settings
def resume(email: Email, *, database: DatabaseSettings) -> None:
    """Lift an account's suspension."""
    _administer(database, lambda admin: admin.set_suspended(email, suspended=False))
    out.print(f"Resumed {email}.")


@app.command()
@with_settings
def export(email: Email, *, database: DatabaseSettings) -> None:
    """Print an account as JSON Lines: itself, and then the report of each of its runs."""

    async def work(admin: "Administration") -> None:
        async for record in admin.export(email):
            print(json.dumps(record))

    _administer(database, work)


@app.command()
@with_settings
def delete(
    email: Email,
    yes: Annotated[bool, typer.Option("--yes", help="Really delete it.")] = False,
    *,
    database: DatabaseSettings,
) -> None:
    """Delete an account with its keys, runs and share links. This cannot be undone."""
    if not yes:
        runs = _administer(database, lambda admin: admin.account(email)).runs
        fail(f"To delete {email} and its runs ({runs:,}) for good, add --yes.", Exit.WRONG_CALL)
    _administer(database, lambda admin: admin.delete(email))
    out.print(f"Deleted {email}.")
