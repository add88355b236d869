"""What a kind of database must offer to hold the ledger."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from enum import Enum
from typing import Generic, Protocol, TypeVar

from sqlalchemy import Connection

from crashlab_kit.errors import Code, ServiceError
from crashlab_runs.store.changes import Changes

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


@dataclass(slots=True)
class Done(Generic[T]):
    """The result of work so short that handing it to a thread would cost more than doing it."""

    result: T


class Backend(Protocol):
    def migrate(self) -> str | None:
        """Bring the schema up to date, and give the revision that it had."""

    def prepare(self) -> None:
        """Make the database fit to serve, or raise a StartupError that says how to."""

    def read(self, scope: Scope, work: Work[T]) -> Future[T] | Done[T]:
        """For rows that an index leads straight to."""

    def scan(self, scope: Scope, work: Work[T]) -> Future[T] | Done[T]:
        """For a read that may take long."""

    def write(self, scope: Scope, work: Work[T]) -> Future[T] | Done[T]:
        """The future resolves once the work is durable. Work that raises leaves no trace."""

    def free_bytes(self) -> int | None:
        """What is left on its disk, if that can be known."""

    async def relay(self, changes: Changes) -> None:
        """Carry hints between the processes that share the database, for ever."""

    def close(self) -> None: ...
