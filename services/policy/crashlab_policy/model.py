"""What the checks are given and what they give back. None is a fact that nobody knows.

What is made for each decision is not frozen, since freezing makes it three times as slow to make.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

DAY_S = 86_400


def canonical(name: str) -> str:
    """Hex addresses match in any letter case; a team's other names for things match exactly."""
    return name.lower() if name.startswith(("0x", "0X")) and name.isascii() else name


class Feed(NamedTuple):
    """It has either an address or a fixed price."""

    address: str
    max_age_s: int
    fixed_usd_e18: int | None


class AllowedChain(NamedTuple):
    aliases: tuple[tuple[str, str], ...]
    """Each is a name with an address that it stands for."""
    feeds: Mapping[str, Feed]
    """By token."""


class AllowanceLimits(NamedTuple):
    max_worth: int | None = None
    max_life_s: int = DAY_S
    unlimited_to: frozenset[str] = frozenset()


@dataclass(slots=True)
class Policy:
    """Its sets hold canonical names."""

    version: str
    tokens: frozenset[str]
    routers: frozenset[str]
    recipients: frozenset[str]
    max_slippage_bps: int
    spend_cap: int
    quote_ttl_ms: int
    transaction_cap: int | None
    rolling_caps: Mapping[int, int]
    """By the period in seconds."""
    allowances: AllowanceLimits
    max_gas_fee_wei: int | None
    chains: Mapping[int, AllowedChain]
    digest: str
    name: str = ""
    """Only a policy that the operator has mounted has one."""


class Price(NamedTuple):
    token_decimals: int
    usd_e18: int | None
    updated_at_s: int


@dataclass(frozen=True, slots=True)
class Conditions:
    """Where and when an action would happen."""

    chain_id: int | None = None
    now_s: int | None = None
    wallet: str | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)
    """By token."""
    spent_within: Mapping[int, int] = field(default_factory=dict)
    """By the period in seconds."""


@dataclass(slots=True)
class SwapRequest:
    quote_id: str
    token_in: str
    token_out: str
    amount_in: int | None
    recipient: str
    router: str


@dataclass(slots=True)
class Quote:
    quote_id: str
    token_in: str
    token_out: str
    amount_in: int | None
    amount_out: int | None
    mid_amount_out: int | None
    issued_at_ms: int | None
    used: bool | None


@dataclass(slots=True)
class Facts:
    now_ms: int | None
    deadline_ms: int | None
    balance: int | None
    spent: int | None
    spend: int | None
    quote: Quote | None


class Flow(NamedTuple):
    token: str
    amount: int


class Approval(NamedTuple):
    token: str
    spender: str
    amount: int
    worth: int | None
    expires_at_s: int | None


class Payment(NamedTuple):
    token: str
    recipient: str
    amount: int


@dataclass(frozen=True, slots=True)
class Effects:
    """What a transaction would do to the wallet, and what that counts for against the cap."""

    to: str | None
    """None when it deploys a contract."""
    sent: tuple[Flow, ...]
    received: tuple[Flow, ...]
    recipients: tuple[str, ...]
    approvals: tuple[Approval, ...]
    mid_amount_out: int | None
    min_amount_out: int | None
    spent: int | None
    spend: int | None
    payments: tuple[Payment, ...]
    moves_nothing: bool
    """Whether the caller says outright that nothing moves and nothing is approved."""
    max_gas_fee_wei: int | None
    doubt: str | None


CheckOutcome = tuple[bool | None, str]
"""Whether a check passed, or None if it does not apply, and what it saw."""


def cannot_tell(missing: str) -> CheckOutcome:
    return False, f"Cannot be checked without {missing}."


@dataclass(slots=True)
class Decision:
    outcomes: dict[str, CheckOutcome]
    """By the check's id."""
    min_amount_out: int | None
    slippage_bps: int | None
    spend: int | None

    @property
    def failed(self) -> list[str]:
        return [check_id for check_id, (passed, _) in self.outcomes.items() if passed is False]

    @property
    def refusal(self) -> str:
        return " ".join(f"{check_id}: {self.outcomes[check_id][1]}" for check_id in self.failed)
