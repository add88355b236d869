"""The policy file: one format for the lab and for production, read into a Policy message."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from crashlab_evm.addresses import ETHER, Address, is_address
from crashlab_evm.profiles import Profile, built_in_names, built_in_profile, profile_with_id
from crashlab_kit.amounts import BPS, parse_units
from crashlab_kit.documents import Positive, Quantity, not_among, parse_toml
from crashlab_policy.caps import NO_CAP
from crashlab_policy.files import Name, Seconds, Table, Text, validated
from crashlab_policy.model import DAY_S, Policy, canonical
from crashlab_policy.pricing import MICROS
from crashlab_policy.wire import MAX_CHAINS, MAX_LISTED, MAX_QUOTE_TTL_S, read_policy
from crashlab_protos.v1 import policy_pb2 as pb

MAX_SENT_BYTES = 64 * 1024
"""For a file that arrives in a request."""

_E18 = 10**18
_GAS_FEE_ETH = Fraction(1, 100)
_FEED_AGE_S = 2 * 3_600
_DOLLAR_FEED_AGE_S = DAY_S + 3_600
"""A stablecoin's feed publishes once a day while its price holds."""
_NEED_CHAINS = ("max_transaction_usd", "rolling_caps", "feeds", "max_gas_fee_eth")
_MAX_ENTRIES = MAX_LISTED // 2


def _units(value: object) -> int:
    units = parse_units(str(value).strip())
    if units is None:
        raise ValueError('Give a whole number of base units below 2^255, such as "250000000"')
    return units


def _chain_id(value: object) -> int:
    name = str(value).strip().lower()
    if name in built_in_names():
        return built_in_profile(name).id
    if not 0 < (chain_id := parse_units(name) or 0) < 2**53:
        raise ValueError(not_among(name, "a chain's id or name", built_in_names()))
    return chain_id


def _micros(usd: Fraction | None) -> str | None:
    return None if usd is None else str(math.floor(usd * MICROS))


def _sorted(names: list[str]) -> list[str]:
    """So that neither order nor letter case changes the digest."""
    return sorted(set(map(canonical, names)))


ChainId = Annotated[int, PlainValidator(_chain_id)]
Names = Annotated[list[Text], Field(max_length=MAX_LISTED)]
# In quotes or not. Going through text keeps `true` from reading as 1.
Whole = Annotated[int, Field(strict=False), BeforeValidator(str)]


def known_addresses(chain_id: int) -> dict[str, list[str]]:
    """What the chain's built-in profile calls its tokens and its contracts."""
    by_name = defaultdict[str, list[str]](list)
    profile = profile_with_id(chain_id)
    by_name[profile.ether.symbol if profile else "ETH"].append(ETHER.lower())
    for address, name in profile.names.items() if profile else ():
        by_name[name].append(address)
    return dict(by_name)


def _usual_feeds(profile: Profile) -> Iterator[pb.Policy.Feed]:
    for token, age_s in ((profile.dollar, _DOLLAR_FEED_AGE_S), (profile.weth, _FEED_AGE_S)):
        if token.feed:
            address, feed = token.address.lower(), token.feed.lower()
            yield pb.Policy.Feed(token=address, address=feed, max_age_seconds=age_s)


class _RollingCap(Table):
    period: Seconds
    usd: Quantity


class _Allowances(Table):
    max_usd: Quantity | None = None
    max_life: Seconds = DAY_S
    unlimited_to: Names = Field([])


class _Feed(Table):
    token: Text
    chain: ChainId | None = None
    address: Address | None = None
    max_age: Seconds = _FEED_AGE_S
    fixed_usd: Positive | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.address is None) == (self.fixed_usd is None):
            raise ValueError("Give either address or fixed_usd")
        return self

    def message(self, token: str) -> pb.Policy.Feed:
        if self.fixed_usd is not None:
            return pb.Policy.Feed(token=token, fixed_usd_e18=str(math.ceil(self.fixed_usd * _E18)))
        address = canonical(self.address or "")
        return pb.Policy.Feed(token=token, address=address, max_age_seconds=self.max_age)


class PolicyFile(Table):
    name: Name
    version: Text
    default: bool = False
    callers: list[Name] | None = None
    """None when it is open to every caller."""
    chains: list[ChainId] = Field([], max_length=MAX_CHAINS)
    allowed_tokens: Names
    allowed_routers: Names
    allowed_recipients: Names = Field([])
    address_book: dict[Text, Address] = Field({})
    max_slippage_bps: Whole = Field(ge=0, le=BPS)
    quote_ttl_seconds: Whole = Field(30, ge=1, le=MAX_QUOTE_TTL_S)
    spend_cap: Annotated[int, BeforeValidator(_units)] = NO_CAP
    max_transaction_usd: Quantity | None = None
    rolling_caps: list[_RollingCap] = Field([], max_length=16)
    max_gas_fee_eth: Quantity = _GAS_FEE_ETH
    allowances: _Allowances = Field(default_factory=_Allowances)
    feeds: list[_Feed] = Field([], max_length=_MAX_ENTRIES)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for problem in self._problems():
            raise ValueError(problem)
        return self

    def _problems(self) -> Iterator[str]:
        if "spend_cap" not in self.model_fields_set and not self.rolling_caps:
            yield "spend_cap: This key is required, unless there is a [[rolling_caps]] table"
        if len({cap.period for cap in self.rolling_caps}) < len(self.rolling_caps):
            yield "rolling_caps: Two have the same period"
        if len(self._recipients) > MAX_LISTED:
            yield f"address_book: With allowed_recipients, it may hold {MAX_LISTED} accounts"
        for name in set(_sorted(self.allowances.unlimited_to)) - {*_sorted(self.allowed_routers)}:
            yield f"allowances.unlimited_to: {not_among(name, 'allowed', self.allowed_routers)}"
        if self.chains:
            yield from self._unknown_names()
            yield from self._unplaced_feeds()
            return
        in_dollars = [key for key in _NEED_CHAINS if key in self.model_fields_set]
        for key in in_dollars + ["allowances.max_usd"] * (self.allowances.max_usd is not None):
            yield f'{key}: This needs the chains, as in chains = ["base"]'

    def _unknown_names(self) -> Iterator[str]:
        known = sorted({name for chain_id in self.chains for name in known_addresses(chain_id)})
        for key, names, choices in (
            ("allowed_tokens", self.allowed_tokens, known),
            ("allowed_routers", self.allowed_routers, known),
            ("allowed_recipients", self.allowed_recipients, []),
            ("feeds.token", [feed.token for feed in self.feeds], known),
        ):
            for name in names:
                if not is_address(canonical(name)) and name not in choices:
                    yield f"{key}: {not_among(name, 'an address or a known name', choices)}"

    def _unplaced_feeds(self) -> Iterator[str]:
        for feed in self.feeds:
            if feed.chain is not None and feed.chain not in self.chains:
                yield f"feeds: Chain {feed.chain} is not in chains"
            if feed.chain is None and feed.address and len(set(self.chains)) > 1:
                yield "feeds: With several chains, each feed with an address needs its chain"
        if len({(canonical(feed.token), feed.chain) for feed in self.feeds}) < len(self.feeds):
            yield "feeds: Two are for the same token"

    @property
    def _recipients(self) -> list[str]:
        return _sorted([*self.allowed_recipients, *self.address_book.values()])

    def _feeds_on(self, chain_id: int) -> list[pb.Policy.Feed]:
        profile, known = profile_with_id(chain_id), known_addresses(chain_id)
        feeds = {feed.token: feed for feed in _usual_feeds(profile)} if profile else {}
        # One that names its chain comes last, and so replaces one for every chain.
        for own in sorted(self.feeds, key=lambda feed: feed.chain is not None):
            if own.chain in (None, chain_id):
                for token in filter(is_address, known.get(own.token, [canonical(own.token)])):
                    feeds[token] = own.message(token)
        if profile and (of_weth := feeds.get(profile.wrapped(ETHER))):
            of_ether = pb.Policy.Feed()
            of_ether.CopyFrom(of_weth)
            of_ether.token = ETHER.lower()
            feeds.setdefault(of_ether.token, of_ether)
        return [feeds[token] for token in sorted(feeds)]

    def _chain(self, chain_id: int) -> pb.Policy.Chain:
        known = known_addresses(chain_id)
        aliases = [
            pb.Policy.Alias(name=name, address=address)
            for name in _sorted(self.allowed_tokens + self.allowed_routers)
            for address in known.get(name, ())
        ]
        return pb.Policy.Chain(id=chain_id, aliases=aliases, feeds=self._feeds_on(chain_id))

    @cached_property
    def message(self) -> pb.Policy:
        return pb.Policy(
            version=self.version,
            allowed_tokens=_sorted(self.allowed_tokens),
            allowed_routers=_sorted(self.allowed_routers),
            allowed_recipients=self._recipients,
            max_slippage_bps=self.max_slippage_bps,
            spend_cap=str(self.spend_cap),
            quote_ttl_seconds=self.quote_ttl_seconds,
            transaction_cap=_micros(self.max_transaction_usd),
            rolling_caps=[
                pb.Policy.RollingCap(period_seconds=cap.period, cap=_micros(cap.usd) or "")
                for cap in sorted(self.rolling_caps, key=lambda cap: cap.period)
            ],
            allowances=pb.Policy.Allowances(
                max_worth=_micros(self.allowances.max_usd),
                max_life_seconds=self.allowances.max_life,
                unlimited_to=_sorted(self.allowances.unlimited_to),
            ),
            max_gas_fee_wei=str(math.floor(self.max_gas_fee_eth * _E18)) if self.chains else None,
            chains=map(self._chain, sorted(set(self.chains))),
        )

    @cached_property
    def policy(self) -> Policy:
        return replace(read_policy(self.message, "policy"), name=self.name)

    def is_open_to(self, caller: str) -> bool:
        return self.callers is None or caller in self.callers


def parse_policy(text: str) -> PolicyFile:
    return validated(PolicyFile, parse_toml(text, MAX_SENT_BYTES))
