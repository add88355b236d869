"""What a kind of database must offer to hold the ledger."""

from collections.abc import Callable
from concurrent.futures import Future
from enum import Enum
from typing import Protocol, TypeVar

from sqlalchemy import Connection

from crashlab_kit.errors import Code, ServiceError
from crashlab_runs.changes import Changes

T = TypeVar("T")
Work = Callable[[Connection], T]


class Lookup(Enum):
    LOOKUP = "lookup"


LOOKUP = Lookup.LOOKUP
"""The scope of work that must find out which account it is for, as from a credential.

It reads only the columns that `row_security` lists.
"""

Scope = str | Lookup


class CommitInDoubt(ServiceError):
    """The database went silent during a commit, which may or may not have happened."""

    def __init__(self) -> None:
        super().__init__(
            Code.UNAVAILABLE,
            "The ledger went away before it confirmed this call, which may have been recorded. "
            "Try again; for a swap, with the same Idempotency-Key.",
        )


def at_once(work: Callable[[], T]) -> Future[T]:
    """For work so short that handing it to a thread would cost more than doing it."""
    outcome: Future[T] = Future()
    try:
        outcome.set_result(work())
    except Exception as error:
        outcome.set_exception(error)
    return outcome


class Backend(Protocol):
    def migrate(self) -> str | None:
        """Bring the schema up to date, and give the revision that it had."""

    def prepare(self) -> None:
        """Make the database fit to serve, or raise a StartupError that says how to."""

    def read(self, scope: Scope, work: Work[T]) -> Future[T]:
        """For rows that an index leads straight to. It may be done before this returns."""

    def scan(self, scope: Scope, work: Work[T]) -> Future[T]:
        """For a read that may take long."""

    def write(self, scope: Scope, work: Work[T]) -> Future[T]:
        """The future resolves once the work is durable. Work that raises leaves no trace."""

    async def relay(self, changes: Changes) -> None:
        """Carry hints between the processes that share the database, for ever."""

    def close(self) -> None: ...
