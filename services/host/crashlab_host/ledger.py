"""The operator's way into the ledger, with no server running."""

from collections.abc import Iterator
from contextlib import contextmanager

from crashlab_kit.clock import wall_clock_ms
from crashlab_runs.accounts.administration import Administration
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store.accounts import Accounts, KeyInfo
from crashlab_runs.store.database import migrate_database, open_database
from crashlab_runs.store.schema import LATEST

__all__ = [
    "LATEST",
    "Accounts",
    "Administration",
    "KeyInfo",
    "migrate_database",
    "open_accounts",
    "open_administration",
]


@contextmanager
def open_accounts(settings: DatabaseSettings) -> Iterator[Accounts]:
    with open_database(settings) as database:
        yield Accounts(database, wall_clock_ms)


@contextmanager
def open_administration(settings: DatabaseSettings) -> Iterator[Administration]:
    with open_database(settings) as database:
        yield Administration(database, wall_clock_ms)
