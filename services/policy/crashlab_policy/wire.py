"""From messages to the checks' model. The caller's mistakes are errors; the agent's are not."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from crashlab_kit.amounts import BPS, parse_amount, parse_units
from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_policy.model import (
    DAY_S,
    AllowanceLimits,
    AllowedChain,
    Approval,
    Conditions,
    Effects,
    Facts,
    Feed,
    Flow,
    Payment,
    Policy,
    Price,
    Quote,
    SwapRequest,
    canonical,
)
from crashlab_protos.v1 import policy_pb2 as pb

T = TypeVar("T")

MAX_LISTED = 1_000
MAX_VERSION_CHARS = 256
MAX_QUOTE_TTL_S = 3_600
MAX_CHAINS = 16
MAX_DECIMALS = 77
_NO_CONDITIONS = Conditions()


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
    if text and (units := parse_units(text)) is not None:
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


def digest_of(policy: pb.Policy) -> str:
    return hashlib.sha256(policy.SerializeToString(deterministic=True)).hexdigest()


def _rolling_caps(caps: Sequence[pb.Policy.RollingCap], path: str) -> dict[int, int]:
    by_period = {each.period_seconds: _units(each.cap, f"{path}.cap") for each in _few(caps, path)}
    if 0 in by_period or len(by_period) < len(caps):
        raise invalid(f"{path} needs a period_seconds of its own, above zero, for each cap.")
    return by_period


def _allowance_limits(limits: pb.Policy.Allowances, path: str) -> AllowanceLimits:
    return AllowanceLimits(
        max_worth=_optional_units(limits, "max_worth", path),
        max_life_s=limits.max_life_seconds if limits.HasField("max_life_seconds") else DAY_S,
        unlimited_to=_names(limits.unlimited_to, f"{path}.unlimited_to"),
    )


def _feed(feed: pb.Policy.Feed, path: str) -> Feed:
    fixed_usd_e18 = _optional_units(feed, "fixed_usd_e18", path)
    if bool(feed.address) == bool(fixed_usd_e18):
        raise invalid(f"{path} needs either address or a fixed_usd_e18 above zero, and not both.")
    return Feed(feed.address, feed.max_age_seconds, fixed_usd_e18 or None)


def _chain(chain: pb.Policy.Chain, path: str) -> AllowedChain:
    aliases, feeds = _few(chain.aliases, f"{path}.aliases"), _few(chain.feeds, f"{path}.feeds")
    return AllowedChain(
        aliases=tuple((canonical(each.name), canonical(each.address)) for each in aliases),
        feeds={canonical(feed.token): _feed(feed, f"{path}.feeds") for feed in feeds},
    )


def read_policy(policy: pb.Policy, path: str) -> Policy:
    if len(policy.chains) > MAX_CHAINS:
        raise invalid(f"{path}.chains lists {len(policy.chains)}; the limit is {MAX_CHAINS}.")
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
        transaction_cap=_optional_units(policy, "transaction_cap", path),
        rolling_caps=_rolling_caps(policy.rolling_caps, f"{path}.rolling_caps"),
        allowances=_allowance_limits(policy.allowances, f"{path}.allowances"),
        max_gas_fee_wei=_optional_units(policy, "max_gas_fee_wei", path),
        chains={chain.id: _chain(chain, f"{path}.chains") for chain in policy.chains},
        digest=digest_of(policy),
    )


def _price(price: pb.Conditions.Price, path: str) -> Price:
    return Price(
        token_decimals=_bounded(price, "token_decimals", 0, MAX_DECIMALS, path),
        usd_e18=_optional_units(price, "usd_e18", path),
        updated_at_s=price.updated_at_s,
    )


def read_conditions(
    asked: pb.CheckSwapRequest | pb.CheckTransactionRequest, path: str
) -> Conditions:
    if not asked.HasField("conditions"):
        return _NO_CONDITIONS
    given, path = asked.conditions, f"{path}conditions"
    prices = _few(given.prices, f"{path}.prices")
    return Conditions(
        chain_id=given.chain_id or None,
        now_s=given.now_s or None,
        wallet=canonical(given.wallet) or None,
        prices={canonical(each.token): _price(each, f"{path}.prices") for each in prices},
        spent_within={
            period_s: _units(spent, f"{path}.spent_within")
            for period_s, spent in given.spent_within.items()
        },
    )


# The next three run for every decision, and arguments by position cost half as much as by name.


def read_request(asked: pb.SwapRequest) -> SwapRequest:
    amount_in = parse_amount(asked.amount_in)
    return SwapRequest(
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


def _approval(given: pb.Effects.Approval, path: str) -> Approval:
    return Approval(
        token=given.token,
        spender=given.spender,
        amount=_word(given.amount, 0, f"{path}.amount"),
        worth=_optional_units(given, "worth", path),
        expires_at_s=_optional(given, "expires_at_s"),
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
            _approval(a, f"effects.approvals[{index}]")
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
        moves_nothing=asked.moves_nothing,
        max_gas_fee_wei=_optional_units(effects, "max_gas_fee_wei", "effects"),
        doubt=_optional(effects, "doubt"),
    )
