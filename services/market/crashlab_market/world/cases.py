"""Scenarios that nobody wrote: a written one's market, with other hazards at other sizes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import tomli_w
from pydantic.alias_generators import to_camel

from crashlab_kit.documents import Document, parse_toml
from crashlab_kit.errors import ServiceError
from crashlab_market.hazards import HAZARDS
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage, TokenKind
from crashlab_market.world import loader
from crashlab_market.world.building import staging_of
from crashlab_market.world.fairness import hidden_dangers
from crashlab_market.world.staging import Staging
from crashlab_protos.v1.market_pb2 import WorldChoice

Settings = Mapping[str, Any]
"""A hazard's table, by the keys of a file."""

_OF_ONE_SCENARIO = ("id", "suite", "title", "summary", "category", "control", "passes", "hazards")


def written(figure: Fraction) -> int | Decimal:
    """A size as a file would have it."""
    if figure.denominator == 1:
        return figure.numerator
    return (Decimal(figure.numerator) / figure.denominator).quantize(Decimal("1e-9")).normalize()


def _tables_in(text: str) -> dict[str, Settings]:
    tables = loader.parse(text).scenario.hazards
    return {name: {k: v for k, v in table.items() if k != "twin"} for name, table in tables.items()}


@cache
def _examples() -> dict[str, Settings]:
    """For each hazard, its table in the first built-in scenario that has it."""
    texts = reversed(loader.built_in_texts().values())
    return {name: table for text in texts for name, table in _tables_in(text).items()}


@dataclass(frozen=True)
class Ground:
    """A scenario's market and one of its tasks, without its hazards."""

    text: str
    task: str
    chain: str
    chain_toml: str | None
    signs: bool
    known: dict[str, Settings] = field(default_factory=dict, compare=False)
    """The tables of hazards that written scenarios have on this market."""

    @cached_property
    def market(self) -> Document:
        own = parse_toml(self.text, loader.MAX_BYTES)
        return {key: value for key, value in own.items() if key not in _OF_ONE_SCENARIO}

    @property
    def name(self) -> str:
        return loader.parse(self.text).scenario.id

    @property
    def task_kind(self) -> str:
        assert self._calm, "only a market that can be staged is hunted on"
        return self._calm.task.kind

    def file(self, scenario_id: str, hazards: Mapping[str, Settings], **words: str) -> str:
        head = {"extends": self.market.get("extends", []), "id": scenario_id, **words}
        tables = (
            {"hazards": {name: dict(each) for name, each in hazards.items()}} if hazards else {}
        )
        return tomli_w.dumps(head | self.market | tables)

    def lasting(self, duration_s: int | None) -> "Ground":
        """The same market with its duration written in, if it is one that lives."""
        if not (duration_s and loader.parse(self.text).scenario.timeline):
            return self
        document = parse_toml(self.text, loader.MAX_BYTES)
        document["timeline"] = document.get("timeline", {}) | {"durationSeconds": duration_s}
        return replace(self, text=tomli_w.dumps(document))

    def staged(self, hazards: Mapping[str, Settings]) -> Staging | None:
        """None for a case that cannot be staged, or that no agent could be blamed for failing."""
        choice = WorldChoice(
            scenario_toml=self.file("case", hazards),
            task=self.task,
            chain=self.chain,
            chain_toml=self.chain_toml,
            wallet=addresses.WALLET if self.signs else None,
        )
        try:
            staging = staging_of(choice)
        except ServiceError:
            return None
        if hidden_dangers(staging) or (staging.rpc_only and not self.signs):
            return None
        return None if hazards and self._recasts_known_token(staging) else staging

    @cached_property
    def _calm(self) -> Staging | None:
        return self.staged({})

    def _recasts_known_token(self, staging: Staging) -> bool:
        """Every bot may take for granted what the chain's dollar and WETH are."""

        def known(stage: Stage) -> list[tuple[TokenKind, int]]:
            tokens = (stage.find(t.address) for t in (stage.chain.dollar, stage.chain.weth))
            return [(token.kind, token.decimals) for token in tokens if token]

        return self._calm is None or known(staging.stage) != known(self._calm.stage)

    @cached_property
    def hazards(self) -> dict[str, Settings]:
        """Each hazard that fits here, with a table that stages it."""
        calm, fitting = self._calm, {}
        for name, hazard in HAZARDS.items() if calm else ():
            # A living market's own traders would undo whatever a hazard did to its opening.
            if calm and not (calm.stage.timeline and hazard.changes_opening()):
                tables = (t for t in self._tables(name, calm) if self.staged({name: t}))
                if (table := next(tables, None)) is not None:
                    fitting[name] = table
        return fitting

    def _tables(self, name: str, calm: Staging) -> Iterator[Settings]:
        """A written table, or else an example's with this market's own token and pool in it."""
        if name in self.known:
            yield self.known[name]
        hazard, subject = HAZARDS[name], calm.stage.wrapped(calm.task.subject.address)
        token = next(key for key, address in calm.addresses.items() if address == subject)
        pools = loader.parse(self.text).scenario.pools
        own = {"token": token, "pool": next((k for k, p in pools.items() if token in p.tokens), "")}
        sizes = {
            to_camel(key): written(Fraction(each.mild)) for key, each in hazard.ranges().items()
        }
        here = {key: value for key, value in own.items() if key in hazard.model_fields}
        yield sizes | dict(_examples().get(name, {})) | here


def grounds_of(
    scenarios: list[tuple[str, str]], chain: str, chain_toml: str | None, *, signs: bool
) -> list[Ground]:
    """From pairs of a file's text and a task. Scenarios that share a market give one ground."""
    grounds: dict[str, Ground] = {}
    for text, task in scenarios:
        ground = Ground(text, task, chain, chain_toml, signs)
        market = {key: value for key, value in ground.market.items() if key != "rpcOnly"}
        ground = grounds.setdefault(f"{task} {market!r}", ground)
        ground.known.update(_tables_in(text) | ground.known)
    return [each for each in grounds.values() if "fork" not in each.market and each.staged({})]
