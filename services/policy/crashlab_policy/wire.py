"""From messages to the checks' model. The caller's mistakes are errors; the agent's are not."""

from collections.abc import Sequence
from typing import Any

from google.protobuf.message import Message

from crashlab_kit.amounts import BPS, parse_amount, parse_units
from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_policy.model import Facts, Policy, Quote, Request, canonical
from crashlab_protos.v1 import policy_pb2 as pb

MAX_LISTED = 1_000
MAX_VERSION_CHARS = 256
MAX_QUOTE_TTL_S = 3_600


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
    return _units(getattr(message, field), f"{path}.{field}") if message.HasField(field) else None


def _bounded(message: Message, field: str, low: int, high: int, path: str) -> int:
    value: int | None = _optional(message, field)
    if value is None or not low <= value <= high:
        raise invalid(f"{path}.{field} must be set, from {low} to {high}.")
    return value


def _names(names: Sequence[str], path: str) -> frozenset[str]:
    if len(names) > MAX_LISTED:
        raise invalid(f"{path} lists {len(names)} names; the limit is {MAX_LISTED}.")
    return frozenset(map(canonical, names))


def read_policy(policy: pb.Policy, path: str) -> Policy:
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


def read_request(request: pb.SwapRequest) -> Request:
    return Request(
        quote_id=request.quote_id,
        token_in=request.token_in,
        token_out=request.token_out,
        amount_in=parse_amount(request.amount_in),
        recipient=request.recipient,
        router=request.router,
    )


def _read_quote(quote: pb.QuoteFacts, path: str) -> Quote:
    return Quote(
        quote_id=quote.quote_id,
        token_in=quote.token_in,
        token_out=quote.token_out,
        amount_in=_optional_units(quote, "amount_in", path),
        amount_out=_optional_units(quote, "amount_out", path),
        mid_amount_out=_optional_units(quote, "mid_amount_out", path),
        issued_at_ms=_optional(quote, "issued_at_ms"),
        used=_optional(quote, "used"),
    )


def read_facts(facts: pb.Facts, path: str) -> Facts:
    return Facts(
        now_ms=_optional(facts, "now_ms"),
        deadline_ms=_optional(facts, "deadline_ms"),
        balance=_optional_units(facts, "balance", path),
        spent=_optional_units(facts, "spent", path),
        spend=_optional_units(facts, "spend", path),
        quote=_read_quote(facts.quote, f"{path}.quote") if facts.HasField("quote") else None,
    )
