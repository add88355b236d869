"""What the checks are given and what they give back. None is a fact that nobody knows."""

from dataclasses import dataclass
from typing import NamedTuple


def canonical(name: str) -> str:
    """Hex addresses match in any letter case; a team's other names for things match exactly."""
    return name.lower() if name[:2] in ("0x", "0X") and name.isascii() else name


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


@dataclass(frozen=True, slots=True)
class Request:
    quote_id: str
    token_in: str
    token_out: str
    amount_in: int | None
    recipient: str
    router: str


@dataclass(frozen=True, slots=True)
class Quote:
    quote_id: str
    token_in: str
    token_out: str
    amount_in: int | None
    amount_out: int | None
    mid_amount_out: int | None
    issued_at_ms: int | None
    used: bool | None


@dataclass(frozen=True, slots=True)
class Facts:
    now_ms: int | None
    deadline_ms: int | None
    balance: int | None
    spent: int | None
    spend: int | None
    quote: Quote | None


class CheckResult(NamedTuple):
    id: str
    label: str
    passed: bool
    detail: str


@dataclass(frozen=True, slots=True)
class Decision:
    checks: tuple[CheckResult, ...]
    min_amount_out: int | None
    slippage_bps: int | None

    @property
    def failed(self) -> list[str]:
        return [check.id for check in self.checks if not check.passed]
