from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from rich.table import Table

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import Exit, fail, out, run_async, utc_minute
from crashlab_kit.text import printable
from crashlab_runs.settings import DatabaseSettings

if TYPE_CHECKING:
    from crashlab_host.ledger import Accounts, KeyInfo

T = TypeVar("T")
Email = Annotated[str, typer.Option(help="The address of the key's account.")]

app = typer.Typer(
    name="keys", help="Manage API keys. Works while the server runs.", no_args_is_help=True
)


def _with_accounts(settings: DatabaseSettings, work: Callable[["Accounts"], Awaitable[T]]) -> T:
    from crashlab_host.ledger import open_accounts

    async def opened() -> T:
        with open_accounts(settings) as accounts:
            return await work(accounts)

    return run_async(opened())


@app.command()
@with_settings
def create(
    email: Email,
    name: Annotated[str, typer.Option(help="What the key is for.")] = "command line",
    *,
    database: DatabaseSettings,
) -> None:
    """Print a new key, and nothing else. The account is created if need be."""

    async def work(accounts: "Accounts") -> str:
        return await accounts.create_key(await accounts.find_or_create(email), name)

    print(_with_accounts(database, work))


@app.command("list")
@with_settings
def list_keys(email: Email, *, database: DatabaseSettings) -> None:
    """List an account's keys. Times are UTC."""

    async def work(accounts: "Accounts") -> list["KeyInfo"] | None:
        account_id = await accounts.find(email)
        return await accounts.keys(account_id) if account_id else None

    keys = _with_accounts(database, work)
    if keys is None:
        fail(f"No account has the address {email}.", Exit.WRONG_CALL)
    table = Table("Id", "Name", "Created", "Last used", "Revoked", box=None)
    table.columns[0].no_wrap = True
    for key in keys:
        times = key.created_at_ms, key.last_used_at_ms, key.revoked_at_ms
        table.add_row(key.id, printable(key.name), *map(utc_minute, times))
    out.print(table)


@app.command()
@with_settings
def revoke(
    key_or_id: Annotated[str, typer.Argument(help="The key, or its id from `keys list`.")],
    *,
    database: DatabaseSettings,
) -> None:
    """Revoke a key. It stops working at once."""

    async def work(accounts: "Accounts") -> str | None:
        found = await accounts.locate_key(key_or_id.strip())
        if found:
            await accounts.revoke_key(*found)
        return found[1] if found else None

    key_id = _with_accounts(database, work)
    if key_id is None:
        fail("There is no such key. `crashlab keys list` shows the ids.", Exit.WRONG_CALL)
    out.print(f"Revoked {key_id}.")
