"""What the checks are given and what they give back. None is a fact that nobody knows.

What is made for each decision is not frozen, since freezing makes it three times as slow to make.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


def canonical(name: str) -> str:
    """Hex addresses match in any letter case; a team's other names for things match exactly."""
    return name.lower() if name.startswith(("0x", "0X")) and name.isascii() else name


@dataclass(frozen=True, slots=True)
class Policy:
    """Its sets hold canonical names."""

    version: str
    tokens: frozenset[str]
    routers: frozenset[str]
    recipients: frozenset[str]
    max_slippage_bps: int
    spend_cap: int
    quote_ttl_ms: int
    name: str = ""
    """Only a policy that the operator has mounted has one."""


@dataclass(slots=True)
class Request:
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
    payments: tuple[Payment, ...] = ()


Outcome = tuple[bool | None, str]
"""Whether a check passed, or None if it does not apply, and what it saw."""


@dataclass(slots=True)
class Decision:
    outcomes: Mapping[str, Outcome]
    """By the check's id."""
    min_amount_out: int | None
    slippage_bps: int | None

    @property
    def failed(self) -> list[str]:
        return [check_id for check_id, (passed, _) in self.outcomes.items() if passed is False]
