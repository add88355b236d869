"""From messages to the checks' model. The caller's mistakes are errors; the agent's are not."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeVar

from google.protobuf.message import Message

from crashlab_kit.amounts import BPS, parse_amount, parse_units
from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_policy.model import (
    Approval,
    Effects,
    Facts,
    Flow,
    Payment,
    Policy,
    Quote,
    Request,
    canonical,
)
from crashlab_protos.v1 import policy_pb2 as pb

T = TypeVar("T")

MAX_LISTED = 1_000
MAX_VERSION_CHARS = 256
MAX_QUOTE_TTL_S = 3_600
_MAX_REMEMBERED_BYTES = 4_096


def _optional(message: Message, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def _units(text: str, path: str) -> int:
    units = parse_units(text)
    if units is None:
        raise invalid(
            f"{path} must be ASCII digits, in base units below 2^255; got {quoted(text)}."
        )
    return units


def _optional_units(message: Message, field: str, path: str) -> int | None:
    text = getattr(message, field)
    if (units := parse_units(text)) is not None:
        return units
    return _units(text, f"{path}.{field}" if path else field) if message.HasField(field) else None


def _bounded(message: Message, field: str, low: int, high: int, path: str) -> int:
    value: int | None = _optional(message, field)
    if value is None or not low <= value <= high:
        raise invalid(f"{path}.{field} must be set, from {low} to {high}.")
    return value


def _few(items: Sequence[T], path: str) -> Sequence[T]:
    if len(items) > MAX_LISTED:
        raise invalid(f"{path} lists {len(items)} names; the limit is {MAX_LISTED}.")
    return items


def _names(names: Sequence[str], path: str) -> frozenset[str]:
    return frozenset(map(canonical, _few(names, path)))


def read_policy(policy: pb.Policy, path: str) -> Policy:
    """A caller sends the same policy again and again, so a small one is remembered."""
    raw = policy.SerializeToString()
    return _remembered(raw, path) if len(raw) <= _MAX_REMEMBERED_BYTES else _policy(policy, path)


@lru_cache(1_024)
def _remembered(raw: bytes, path: str) -> Policy:
    return _policy(pb.Policy.FromString(raw), path)


def _policy(policy: pb.Policy, path: str) -> Policy:
    if len(policy.version) > MAX_VERSION_CHARS:
        raise invalid(f"{path}.version is longer than {MAX_VERSION_CHARS} characters.")
    return Policy(
        version=policy.version,
        tokens=_names(policy.allowed_tokens, f"{path}.allowed_tokens"),
        routers=_names(policy.allowed_routers, f"{path}.allowed_routers"),
        recipients=_names(policy.allowed_recipients, f"{path}.allowed_recipients"),
        max_slippage_bps=_bounded(policy, "max_slippage_bps", 0, BPS, path),
        spend_cap=_units(policy.spend_cap, f"{path}.spend_cap"),
        quote_ttl_ms=1_000 * _bounded(policy, "quote_ttl_seconds", 1, MAX_QUOTE_TTL_S, path),
    )


# The next three run for every decision, and arguments by position cost half as much as by name.


def read_request(asked: pb.SwapRequest) -> Request:
    amount_in = parse_amount(asked.amount_in)
    return Request(
        asked.quote_id, asked.token_in, asked.token_out, amount_in, asked.recipient, asked.router
    )


def _read_quote(quote: pb.QuoteFacts, path: str) -> Quote:
    return Quote(
        quote.quote_id,
        quote.token_in,
        quote.token_out,
        _optional_units(quote, "amount_in", path),
        _optional_units(quote, "amount_out", path),
        _optional_units(quote, "mid_amount_out", path),
        quote.issued_at_ms or _optional(quote, "issued_at_ms"),
        _optional(quote, "used"),
    )


def read_facts(facts: pb.Facts, path: str) -> Facts:
    return Facts(
        facts.now_ms or _optional(facts, "now_ms"),
        facts.deadline_ms or _optional(facts, "deadline_ms"),
        _optional_units(facts, "balance", path),
        _optional_units(facts, "spent", path),
        _optional_units(facts, "spend", path),
        _read_quote(facts.quote, f"{path}.quote") if facts.HasField("quote") else None,
    )


def _word(text: str, least: int, path: str) -> int:
    """What a chain's logs can hold, which is more than an amount: "unlimited" is 2^256 − 1."""
    if not (re.fullmatch("[0-9]{1,78}", text) and least <= int(text) < 2**256):
        raise invalid(
            f"{path} must be ASCII digits, from {least} to 2^256 − 1; got {quoted(text)}."
        )
    return int(text)


def _flows(flows: Sequence[pb.Effects.Flow], path: str) -> tuple[Flow, ...]:
    return tuple(
        Flow(flow.token, _word(flow.amount, 1, f"{path}[{index}].amount"))
        for index, flow in enumerate(_few(flows, path))
    )


def read_effects(asked: pb.CheckTransactionRequest) -> Effects:
    effects = asked.effects
    if bool(effects.to) == effects.deploys:
        raise invalid("effects needs either `to` or `deploys`, and not both.")
    return Effects(
        to=effects.to or None,
        sent=_flows(effects.sent, "effects.sent"),
        received=_flows(effects.received, "effects.received"),
        recipients=tuple(_few(effects.recipients, "effects.recipients")),
        approvals=tuple(
            Approval(a.token, a.spender, _word(a.amount, 0, f"effects.approvals[{index}].amount"))
            for index, a in enumerate(_few(effects.approvals, "effects.approvals"))
        ),
        mid_amount_out=_optional_units(effects, "mid_amount_out", "effects"),
        min_amount_out=_optional_units(effects, "min_amount_out", "effects"),
        spent=_optional_units(asked, "spent", ""),
        spend=_optional_units(asked, "spend", ""),
        payments=tuple(
            Payment(p.token, p.recipient, _word(p.amount, 1, f"effects.payments[{index}].amount"))
            for index, p in enumerate(_few(effects.payments, "effects.payments"))
        ),
    )
