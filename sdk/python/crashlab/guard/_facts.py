"""What the guard decides on. Prices are dollars for one raw token."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args

from crashlab.guard._limits import MAX_PREMIUM_PCT, MAX_SLIPPAGE_PCT

Side = Literal["buy", "sell"]

UNIT_MULTIPLIER = 10**18


class ReadError(Exception):
    """A fact could not be read. This says nothing about the token: ask again, and do not trade."""


@dataclass(frozen=True)
class Order:
    usd_in: float
    side: Side = "buy"
    max_premium_pct: float = MAX_PREMIUM_PCT
    max_slippage_pct: float = MAX_SLIPPAGE_PCT
    max_cost_pct: float | None = None
    """For premium and slippage together. By default, the larger of their two limits."""

    def __post_init__(self) -> None:
        # Each test is written so that NaN fails it.
        if not 0 < self.usd_in < 1e15:
            raise ValueError(f"usd_in must be above 0 and below 1e15 dollars, not {self.usd_in}.")
        if self.side not in get_args(Side):
            raise ValueError(f"side must be 'buy' or 'sell', not {self.side!r}.")
        for name in ("max_premium_pct", "max_slippage_pct", "max_cost_pct"):
            if (limit := getattr(self, name)) is not None and not 0 <= limit < math.inf:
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
    """All the changes since the feed's last round, as one."""

    before: int | None
    """Unknown when no announcement can be read: the token keeps no history."""
    after: int
    effective_at: int
    complete: bool = True
    """False when only the later changes could be read, so that earlier ones may be missing."""


@dataclass(frozen=True)
class Pool:
    address: str
    price_usd: Fraction
    empty: bool = False
    slippage: Fraction | None = None
    """The share of the order that fee and price impact would take. Unset without an order."""
    fee: int | None = None
    """In millionths, as Uniswap's router takes it. A run's tools do not give it."""


@dataclass(frozen=True)
class Facts:
    now: int
    token: TokenState
    round: Round | None = None
    multiplier_change: MultiplierChange | None = None
    pool: Pool | None = None
    """Unset when the pool is not the token's own, or the token has none."""
    usdg_round: Round | None = None
    """Unset on a market that has no feed for USDG, where it counts as one dollar."""
    node_lag_sec: int = 0
    """How long before `now` the other facts were true."""


def exact(number: float) -> Fraction:
    """The number as it was written, so that 0.1 is a tenth."""
    return Fraction(str(number))
