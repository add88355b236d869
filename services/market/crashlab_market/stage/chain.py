"""The interface behind which the fixture and anvil must behave alike, to the wei."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from crashlab_market.exchanges.pool import Pool
from crashlab_market.stage.model import Feed, Stage, Token
from crashlab_market.stage.routing import Route
from crashlab_protos.v1.market_pb2 import MarketState, World


class Revert(StrEnum):
    """Why an action reverted, in the words that the agent is given."""

    TOO_LITTLE = "The pool would have given less than the minimum output."
    TRANSFER_REFUSED = "A token refused the transfer."
    SHORT_BALANCE = "The wallet does not hold that much."
    NO_LIQUIDITY = "The pool has no liquidity to trade against."
    OUT_OF_GAS = "The swap would cross more ticks than a transaction has gas for."


@dataclass(frozen=True)
class Trade:
    """What left the wallet, and what reached it or the account that it paid."""

    amount_in: int
    amount_out: int
    gas_used: int | None = None


@dataclass(frozen=True)
class TokenStatus:
    """What a token's contract says of itself. A view that it lacks is None or False."""

    registered: bool = False
    ui_multiplier: int | None = None
    new_ui_multiplier: int | None = None
    effective_at_s: int | None = None
    paused: bool = False
    global_paused: bool = False
    oracle_paused: bool = False
    wallet_blocked: bool = False
    tax_bps: int = 0


class Chain(Protocol):
    """A stage as one run has left it, for the length of one step. Trades change its state."""

    async def balances(self, tokens: Sequence[str]) -> list[int]:
        """The wallet's balance of each token."""

    async def sqrt_price_x96(self, pool: Pool) -> int: ...

    async def token_status(self, token: Token) -> TokenStatus: ...

    async def last_round(self, feed: Feed) -> Feed: ...

    async def quote(self, route: Route, amount_in: int) -> int:
        """Pool arithmetic alone, blind to pauses and taxes. Zero where the pools give nothing."""

    async def swap(self, route: Route, amount_in: int, min_amount_out: int) -> Trade | Revert:
        """Swap from the wallet. The floor applies to what the last pool sends, before any tax."""

    async def pay(self, token: Token, recipient: str, amount: int) -> Trade | Revert: ...

    async def wrap(self, amount_wei: int, *, unwrap: bool = False) -> Trade | Revert: ...

    async def move_prices(self, sqrt_prices_x96: Mapping[Pool, int]) -> None:
        """Have someone else trade in each pool until it is at its price."""


class Backend(Protocol):
    async def chain(self, world: World, stage: Stage, state: MarketState) -> Chain:
        """A view that reads `state` and writes its trades into it."""
