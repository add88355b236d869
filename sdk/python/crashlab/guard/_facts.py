"""What the guard decides on, and what it asks of a source. Prices are dollars for one raw token."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Protocol, get_args

Side = Literal["buy", "sell"]

UNIT_MULTIPLIER = 10**18


class ReadError(Exception):
    """A fact could not be read. This says nothing about the token: ask again, and do not trade."""


@dataclass(frozen=True)
class Order:
    usd_in: float
    side: Side = "buy"
    max_premium_pct: float = 5
    max_slippage_pct: float = 5

    def __post_init__(self) -> None:
        # Each test is written so that NaN fails it.
        if not 0 < self.usd_in < 1e15:
            raise ValueError(f"usd_in must be above 0 and below 1e15 dollars, not {self.usd_in}.")
        if self.side not in get_args(Side):
            raise ValueError(f"side must be 'buy' or 'sell', not {self.side!r}.")
        for name in ("max_premium_pct", "max_slippage_pct"):
            if not 0 <= (limit := getattr(self, name)) < math.inf:
                raise ValueError(f"{name} must be a percentage of 0 or more, not {limit}.")


@dataclass(frozen=True)
class TokenState:
    genuine: bool
    decimals: int = 18
    paused: bool = False
    """By its own pause or by the global one."""
    global_paused: bool = False
    oracle_paused: bool = False
    wallet_blocked: bool = False
    transfer_tax_bps: int = 0


@dataclass(frozen=True)
class Round:
    feed: str
    price_usd: Fraction
    updated_at: int


@dataclass(frozen=True)
class MultiplierChange:
    before: int | None
    """Unknown when it is past and its announcement cannot be read: the token keeps no history."""
    after: int
    effective_at: int


@dataclass(frozen=True)
class Pool:
    address: str
    price_usd: Fraction
    empty: bool = False
    slippage: Fraction | None = None
    """The share of the order that fee and price impact would take. Unset without an order."""


@dataclass(frozen=True)
class Facts:
    now: int
    token: TokenState
    round: Round | None = None
    multiplier_change: MultiplierChange | None = None
    pool: Pool | None = None
    """Unset when the pool is not the token's own, or the token has none."""


class Reader(Protocol):
    """One look at a market. Addresses are in lower case. Any method may raise ReadError."""

    def now(self) -> int: ...

    def is_genuine(self, token: str) -> bool: ...

    def state(self, token: str) -> TokenState: ...

    def last_round(self, token: str) -> Round | None: ...

    def multiplier_change(self, token: str, since: int) -> MultiplierChange | None:
        """The last scheduled change, if it takes effect after `since`."""

    def pool(self, token: str, address: str | None, order: Order | None) -> Pool | None:
        """The pool at that address if it is the token's own; without one, the token's main pool."""
