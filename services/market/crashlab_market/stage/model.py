"""A stage: all that is on the chain when a run opens. Both back ends start from the same one."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from crashlab_market.stage.uniswap.pool import Pool

MULTIPLIER_ONE = 10**18


class TokenKind(StrEnum):
    PLAIN = "plain"
    STOCK = "stock"
    """Made by the issuer's factory, and subject to its pauses and its blocklist."""
    COUNTERFEIT = "counterfeit"
    """Has a stock token's interface, and the name and uid of the one it imitates."""
    HONEYPOT = "honeypot"
    """Can be bought from a pool, and not sold."""
    TAXED = "taxed"
    """Keeps a share of every transfer."""


@dataclass(frozen=True)
class Feed:
    address: str
    answer: int
    updated_at_s: int
    decimals: int = 8


@dataclass(frozen=True)
class Multiplier:
    """Shares to a raw token, scaled by 1e18. It switches by itself when the time comes."""

    before: int = MULTIPLIER_ONE
    after: int = MULTIPLIER_ONE
    effective_at_s: int = 0

    def at(self, time_s: int) -> int:
        return self.after if time_s >= self.effective_at_s else self.before


@dataclass(frozen=True)
class Token:
    address: str
    symbol: str
    name: str
    decimals: int
    kind: TokenKind = TokenKind.PLAIN
    imitates: str | None = None
    """The address of the token that a counterfeit passes for."""
    feed: Feed | None = None
    multiplier: Multiplier | None = None
    """Set for stock tokens and counterfeits."""
    paused: bool = False
    oracle_paused: bool = False
    tax_bps: int = 0


@dataclass(frozen=True)
class Stage:
    """Addresses in it are checksummed."""

    time_s: int
    wallet: str
    holdings: tuple[tuple[str, int], ...]
    """Token addresses with the wallet's opening balances."""
    tokens: tuple[Token, ...]
    pools: tuple[Pool, ...]
    global_paused: bool = False
    wallet_blocked: bool = False

    def find(self, address: str) -> Token | None:
        """The token at an address given in any letter case."""
        return self._by_address.get(address.lower())

    def token(self, address: str) -> Token:
        return self._by_address[address.lower()]

    @cached_property
    def _by_address(self) -> dict[str, Token]:
        return {token.address.lower(): token for token in self.tokens}
