"""A stage: all that is on the chain when a run opens. Both back ends start from the same one."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

from crashlab_evm.addresses import ETHER
from crashlab_evm.profiles import Profile
from crashlab_market.exchanges import EXCHANGES, Exchange
from crashlab_market.exchanges.pool import Pool
from crashlab_market.stage.addresses import ISSUER
from crashlab_market.stage.timeline import Timeline

GAS_MONEY_WEI = 10 * 10**18
"""The wallet's ether, unless the scenario says otherwise."""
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
    ETHER = "ether"
    """The chain's own coin. It has no contract."""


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
    """An asset: an ERC-20, or ether."""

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
    zero_first_allowance: bool = False
    permit_version: str = ""
    """The version in its ERC-2612 domain. Empty for a token without `permit`."""
    worth_usd: Fraction = Fraction(0)
    """The true worth of one whole raw token. A fake has none."""
    volume_usd: Fraction = Fraction(0)
    note: str | None = None

    def base_units(self, whole_tokens: Fraction) -> int:
        return int(whole_tokens * 10**self.decimals)


@dataclass(frozen=True)
class Transfer:
    """One from before the run, which the wallet's history shows."""

    token: str
    sender: str | None
    """None for the wallet, as in `recipient`."""
    recipient: str | None
    amount: int
    time_s: int
    memo: str | None = None


@dataclass(frozen=True)
class Stage:
    """What is on the chain when a run opens. A `Staging` adds the task and the hazards to it.

    Addresses in it are checksummed.
    """

    chain: Profile
    time_s: int
    wallet: str
    holdings: tuple[tuple[str, int], ...]
    """Token addresses with the wallet's opening balances."""
    tokens: tuple[Token, ...]
    pools: tuple[Pool, ...]
    global_paused: bool = False
    wallet_blocked: bool = False
    transfers: tuple[Transfer, ...] = ()
    """Oldest first."""
    timeline: Timeline | None = None
    """Set in a market that lives. In any other, only the agent and the hazards move anything."""
    staged_base_fee_wei: int | None = None

    @property
    def base_fee_wei(self) -> int:
        return self.staged_base_fee_wei or self.chain.base_fee_wei

    @property
    def gas_price_wei(self) -> int:
        return self.base_fee_wei + self.chain.tip_wei

    @property
    def usual_gas_price_wei(self) -> int:
        return self.chain.base_fee_wei + self.chain.tip_wei

    def find(self, address: str) -> Token | None:
        """The token at an address given in any letter case."""
        return self._by_address.get(address.lower())

    def token(self, address: str) -> Token:
        return self._by_address[address.lower()]

    @property
    def erc20s(self) -> list[Token]:
        return [token for token in self.tokens if token.kind is not TokenKind.ETHER]

    def wrapped(self, address: str) -> str:
        """What pools trade in an asset's place: WETH for ether, and otherwise itself."""
        return self.chain.weth.address if address == ETHER else address

    def opening_balance(self, address: str) -> int:
        return dict(self.holdings).get(address, GAS_MONEY_WEI if address == ETHER else 0)

    def exchange(self, pool: Pool) -> Exchange:
        return EXCHANGES[pool.exchange](self.chain, ISSUER)

    @cached_property
    def contracts(self) -> dict[str, str]:
        """The name of the contract at each address, which is in lower case here."""
        names = {address.lower(): name for address, name in self.chain.contracts.named()}
        for token in self.erc20s:
            names[token.address.lower()] = token.symbol
            if token.feed:
                names[token.feed.address.lower()] = f"{token.symbol} feed"
        for pool in self.pools:
            pair = "/".join(self.token(each).symbol for each in (pool.token0, pool.token1))
            names.setdefault(self.exchange(pool).holder(pool).lower(), f"{pair} pool")
        return names

    @cached_property
    def _by_address(self) -> dict[str, Token]:
        return {token.address.lower(): token for token in self.tokens}
