"""A run's world with every seeded draw resolved. It is stored with the run, so that nothing that
changes later, in a scenario or in a chain's profile, can alter a run that is open."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from crashlab_market.hazards import HAZARDS, Hazard
from crashlab_market.scenario.schema import ForkSpec, PolicySpec
from crashlab_market.scenario.task import Assignment
from crashlab_market.stage.model import Stage, Token


def _hazards_as_tables(hazards: Mapping[str, Hazard]) -> dict[str, Any]:
    return {name: each.model_dump(mode="json", by_alias=True) for name, each in hazards.items()}


def _hazards_in(tables: dict[str, Any]) -> Mapping[str, Hazard]:
    return {name: HAZARDS[name].model_validate(table) for name, table in tables.items()}


@dataclass(frozen=True)
class Staging:
    scenario_id: str
    digest: str
    """Of the scenario as it was written, and of the hazards and addresses that its seed drew."""
    session: str
    policy: PolicySpec
    fork: ForkSpec | None
    rpc_only: bool
    stage: Stage
    addresses: Mapping[str, str]
    """The tokens' addresses, by their keys in the file."""
    task: Assignment
    hazards: Annotated[
        Mapping[str, Hazard], PlainValidator(_hazards_in), PlainSerializer(_hazards_as_tables)
    ]

    @cached_property
    def tokens(self) -> Mapping[str, Token]:
        return {key: self.stage.token(address) for key, address in self.addresses.items()}

    @cached_property
    def stored(self) -> bytes:
        return zlib.compress(_adapter().dump_json(self, by_alias=True))

    def for_wallet(self, wallet: str) -> "Staging":
        return replace(self, stage=replace(self.stage, wallet=wallet))


@cache
def _adapter() -> TypeAdapter[Staging]:
    return TypeAdapter(Staging)


@lru_cache(maxsize=512)
def restored(stored: bytes) -> Staging:
    return _adapter().validate_json(zlib.decompress(stored))
