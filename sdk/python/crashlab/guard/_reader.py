"""What the guard asks of a chain or a run."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Protocol

from crashlab.guard._facts import Round, Side, TokenState


class Announcement(NamedTuple):
    """A scheduled change of the multiplier. It replaces any that has not yet taken effect."""

    current: int
    scheduled: int
    effective_at: int


@dataclass(frozen=True)
class PoolState:
    address: str
    price_usdg: Fraction
    empty: bool
    fee: int | None = None
    root_x96: int = 0


class Reader(Protocol):
    """One look at a market. Addresses are in lower case. Any method may raise ReadError."""

    def timestamp(self) -> int: ...

    def is_staged(self) -> bool:
        """Whether the market keeps a time of its own, which no real clock follows."""

    def is_genuine(self, token: str) -> bool: ...

    def state(self, token: str) -> TokenState: ...

    def last_round(self, token: str) -> Round | None: ...

    def usdg_round(self) -> Round | None:
        """None only where the market has no feed for USDG."""

    def latest_announcement(self, token: str) -> Announcement:
        """As the token itself tells it, so `current` is the multiplier at this moment."""

    def announcements(self, token: str) -> Iterator[Announcement]:
        """As they were logged, newest first, for as far back as they can be read."""

    def pools(self, token: str, address: str | None) -> list[PoolState]:
        """The token's own pools with USDG, or the one of them at that address."""

    def usdg_held(self, pool: PoolState) -> int: ...

    def quote(self, token: str, pool: PoolState, side: Side, amount_in: int) -> int:
        """What the pool gives for the amount, in base units. It is 0 if the pool gives nothing."""
