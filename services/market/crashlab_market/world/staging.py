"""From a scenario file to its market: as written, then varied by the seed, then with hazards."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from eth_utils.address import to_checksum_address

from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_market.hazards import Hazard
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.pools import pools_of
from crashlab_market.scenario.schema import Scenario, TokenSpec
from crashlab_market.scenario.seeds import varied
from crashlab_market.scenario.tokens import base_units, tokens_of
from crashlab_market.scenario.values import ScenarioError
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage, Token
from crashlab_market.tasks.assignment import Assignment, assignment
from crashlab_market.world import loader
from crashlab_protos.v1.market_pb2 import WorldChoice


@dataclass(frozen=True)
class Staging:
    scenario: Scenario
    """As the seed and the hazards have left it."""
    digest: str
    stage: Stage
    tokens: Mapping[str, Token]
    """By their keys in the file."""
    task: Assignment
    hazards: Mapping[str, Hazard]

    def described_tokens(self) -> list[tuple[Token, TokenSpec]]:
        return [(token, self.scenario.tokens[key]) for key, token in self.tokens.items()]


def _prepared(script: loader.Script, task_id: str, seed: int, twin: bool) -> Scenario:
    written = script.scenario
    if task_id not in written.tasks:
        known = ", ".join(written.tasks)
        raise invalid(f"task {quoted(task_id)} is not in this scenario. Use one of: {known}.")
    if twin and not written.has_twin:
        raise invalid("twin: this scenario has none. Leave it out.")
    dice = Dice(seed)
    scenario = varied(written, dice)
    scenario.wallet |= scenario.tasks[task_id].wallet
    for name, hazard in (script.twin_hazards if twin else script.hazards).items():
        try:
            hazard.stage(scenario, dice)
        except ScenarioError as error:
            raise ScenarioError(f"hazards.{name}: {error.message}") from error
    return scenario


@lru_cache(maxsize=512)
def _staging(scenario_id: str, toml: str | None, task_id: str, seed: int, twin: bool) -> Staging:
    script = loader.built_in(scenario_id) if toml is None else loader.parse(toml)
    task_id = task_id or next(iter(script.scenario.tasks))
    scenario = _prepared(script, task_id, seed, twin)
    tokens = tokens_of(scenario)
    stage = Stage(
        time_s=int(scenario.time.timestamp()),
        wallet=addresses.WALLET,
        holdings=tuple(
            (tokens[key].address, base_units(held, tokens[key]))
            for key, held in scenario.wallet.items()
        ),
        tokens=tuple(tokens.values()),
        pools=pools_of(scenario, tokens),
        global_paused=scenario.global_paused,
        wallet_blocked=scenario.wallet_blocked,
    )
    task = assignment(task_id, scenario.tasks[task_id], tokens, stage)
    hazards = script.twin_hazards if twin else script.hazards
    return Staging(scenario, script.digest, stage, tokens, task, hazards)


def _own_wallet(text: str, stage: Stage) -> str:
    if not re.fullmatch("0x[0-9a-fA-F]{40}", text):
        raise invalid(f"wallet must be an address, 0x and 40 hex digits; got {quoted(text)}.")
    wallet = to_checksum_address(text)
    feeds = (token.feed for token in stage.tokens if token.feed)
    staged = {each.address for kind in (stage.tokens, stage.pools, feeds) for each in kind}
    if wallet in staged | addresses.RESERVED or int(wallet, 16) <= addresses.LAST_PRECOMPILE:
        raise invalid(f"wallet {wallet} is a contract here. Give the address of a throwaway key.")
    return wallet


def staging_of(choice: WorldChoice) -> Staging:
    toml = choice.scenario_toml if choice.HasField("scenario_toml") else None
    staging = _staging(choice.scenario, toml, choice.task, choice.seed, choice.twin)
    if not choice.HasField("wallet"):
        return staging
    wallet = _own_wallet(choice.wallet, staging.stage)
    return replace(staging, stage=replace(staging.stage, wallet=wallet))
