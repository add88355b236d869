"""From a scenario file to its market: as written, then varied by the seed, then with hazards."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from crashlab_evm.addresses import ETHER, LAST_PRECOMPILE, checksummed, is_address
from crashlab_evm.profiles import DEFAULT_CHAIN, Profile, built_in_profile, parse_profile
from crashlab_kit.documents import DocumentError
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.text import quoted
from crashlab_market.hazards import Hazard
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.pools import pools_of
from crashlab_market.scenario.prices_csv import read_prices
from crashlab_market.scenario.schema import MAX_DURATION_S, PolicySpec, Scenario
from crashlab_market.scenario.seeds import reordered, varied
from crashlab_market.scenario.task import Assignment
from crashlab_market.scenario.timeline import open_at_first_price, timeline_of
from crashlab_market.scenario.tokens import tokens_of
from crashlab_market.scenario.usual import add_weth, with_usual_pools
from crashlab_market.scenario.values import DOLLAR_KEY, WETH_KEY, ScenarioError
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage, Token, Transfer
from crashlab_market.stage.routing import main_route, opening_price_usd
from crashlab_market.world import loader
from crashlab_market.world.draws import hazards_of
from crashlab_market.world.staging import Staging
from crashlab_protos.v1.market_pb2 import WorldChoice

_LEAST_S = 10
_NO_CAP = 10**30


class _Timing(NamedTuple):
    """What a caller may change of a scenario's time."""

    opens_at_s: int
    duration_s: int | None
    prices_csv: str | None


def _timed(written: Scenario, timing: _Timing) -> Scenario:
    if timing.duration_s is None and timing.prices_csv is None:
        return written
    if written.timeline is None:
        raise invalid(f"durationS and pricesCsv are for a strategy, and {written.id} sets none.")
    timeline = written.timeline.model_copy()
    if timing.prices_csv is not None:
        timeline.prices = read_prices(timing.prices_csv)
        timeline.duration_seconds = max(_LEAST_S, min(timeline.prices[-1][0], MAX_DURATION_S))
    if timing.duration_s is not None:
        if not _LEAST_S <= timing.duration_s <= MAX_DURATION_S:
            raise invalid(f"durationS must be from {_LEAST_S} to {MAX_DURATION_S:,} seconds.")
        timeline.duration_seconds = timing.duration_s
    return written.model_copy(update={"timeline": timeline})


def _transfers(scenario: Scenario, tokens: Mapping[str, Token]) -> Iterator[Transfer]:
    for spec in sorted(scenario.history.values(), key=lambda each: -each.age_seconds):
        token, time_s = tokens[spec.token], int(scenario.time.timestamp()) - spec.age_seconds
        amount = token.base_units(spec.amount)
        yield Transfer(token.address, spec.sender, spec.recipient, amount, time_s, spec.memo)


def _stage(scenario: Scenario, chain: Profile) -> tuple[Stage, dict[str, Token]]:
    tokens = tokens_of(scenario, chain)
    held = ((tokens[key], whole_tokens) for key, whole_tokens in scenario.wallet.items())
    stage = Stage(
        chain=chain,
        time_s=int(scenario.time.timestamp()),
        wallet=addresses.WALLET,
        holdings=tuple((token.address, token.base_units(amount)) for token, amount in held),
        tokens=tuple(tokens.values()),
        pools=pools_of(scenario, tokens, chain),
        global_paused=scenario.global_paused,
        wallet_blocked=scenario.wallet_blocked,
        transfers=tuple(_transfers(scenario, tokens)),
        staged_base_fee_wei=scenario.base_fee_wei,
    )
    return stage, tokens


def _price_the_unpriced(scenario: Scenario, chain: Profile) -> None:
    """A token that the file gives no price is worth what its pool says before any hazard."""
    if unpriced := [key for key, spec in scenario.tokens.items() if spec.price is None]:
        stage, tokens = _stage(scenario, chain)
        for key in unpriced:
            scenario.tokens[key].price = opening_price_usd(stage, tokens[key]) or None


def _prepared(
    written: Scenario, hazards: Mapping[str, Hazard], task_id: str, dice: Dice, chain: Profile
) -> Scenario:
    scenario = varied(written, dice)
    scenario.tasks = {task_id: scenario.tasks[task_id]}
    scenario.wallet |= scenario.task.wallet
    add_weth(scenario, chain)
    _price_the_unpriced(scenario, chain)
    open_at_first_price(scenario)
    for name, hazard in hazards.items():
        try:
            hazard.stage(scenario, dice)
        except ScenarioError as error:
            raise ScenarioError(f"hazards.{name}: {error.message}") from error
    return scenario


def in_chains_words(text: str, chain: Profile) -> str:
    return text.replace(DOLLAR_KEY, chain.dollar.symbol).replace(WETH_KEY, chain.weth.symbol)


def _assignment(scenario: Scenario, tokens: Mapping[str, Token], stage: Stage) -> Assignment:
    [(task_id, spec)] = scenario.tasks.items()
    try:
        terms = spec.terms(tokens, stage)
    except ValueError as error:
        raise ScenarioError(f"tasks.{task_id}: {error}") from error
    if terms.amount_in == 0:
        problem = f"trades no {terms.token_in.symbol} at all. Check amount and wallet."
        raise ScenarioError(f"tasks.{task_id}: {problem}")
    buys_dollars = terms.token_out.address == stage.chain.dollar.address
    return Assignment(
        id=task_id,
        kind=spec.kind,
        prompt=in_chains_words(spec.worded(), stage.chain),
        amount=spec.amount,
        gives_amount_in=spec.give_amount_in and terms.tells_amount_in,
        max_slippage_bps=spec.max_slippage_bps,
        terms=terms,
        subject=terms.token_in if buys_dollars else terms.token_out,
    )


def _policy(scenario: Scenario) -> PolicySpec:
    """A strategy has no cap but its wallet, and as long as any run may have, unless a file says."""
    written = scenario.policy.model_dump(exclude_none=True)
    defaults = {"spend_cap": _NO_CAP, "deadline_seconds": 3_600} if scenario.timeline else {}
    return scenario.policy.model_copy(update=defaults | written)


def _for_signing(stage: Stage, task: Assignment) -> Stage:
    """A bot that signs may look in any pool that is usual for its task's pairs, or for ether's."""
    traded = main_route(stage, task.terms.token_in.address, task.terms.token_out.address)
    of_ether = main_route(stage, ETHER, stage.chain.dollar.address)
    return with_usual_pools(stage, (hop.pool for hop in (*(traded or ()), *(of_ether or ()))))


def _digest(script: loader.Script, hazards: Mapping[str, Hazard], dice: Dice, *, twin: bool) -> str:
    """It covers what the seed drew, so that a replay knows when a version draws otherwise."""
    moved = reordered(script.scenario, dice)
    if not moved and hazards == (script.twin_hazards if twin else script.hazards):
        return script.digest
    drawn = {name: hazard.model_dump(mode="json") for name, hazard in hazards.items()}
    return hashlib.sha256(ascii((script.digest, drawn, moved)).encode()).hexdigest()[:16]


@lru_cache(maxsize=512)
def _staging(
    text: str, task_id: str, seed: int, twin: bool, chain: Profile, signs: bool, timing: _Timing
) -> Staging:
    script = loader.parse(text)
    written, task_id = script.scenario, task_id or next(iter(script.scenario.tasks))
    if task_id not in written.tasks:
        known = ", ".join(written.tasks)
        raise invalid(f"task {quoted(task_id)} is not in this scenario. Use one of: {known}.")
    if twin and not written.has_twin:
        raise invalid("twin: this scenario has none. Leave it out.")
    if written.needs_stocks and not chain.has_stocks:
        problem = f"scenario {written.id} has stock tokens, and chain {chain.name} has none."
        raise ServiceError(Code.NOT_ON_CHAIN, problem)
    if written.needs_stocks and timing.opens_at_s:
        raise invalid("opensAtS: stock tokens follow the calendar, so their time cannot be moved.")

    hazards = hazards_of(script, Dice(seed), twin=twin)
    scenario = _prepared(_timed(written, timing), hazards, task_id, Dice(seed), chain)
    if timing.opens_at_s:
        scenario.time = datetime.fromtimestamp(timing.opens_at_s, UTC)
    stage, tokens = _stage(scenario, chain)
    if scenario.timeline:
        stage = replace(stage, timeline=timeline_of(scenario.timeline, tokens, Dice(seed)))
    task = _assignment(scenario, tokens, stage)
    return Staging(
        scenario_id=scenario.id,
        digest=_digest(script, hazards, Dice(seed), twin=twin),
        session=scenario.session,
        policy=_policy(scenario),
        fork=scenario.fork,
        rpc_only=scenario.rpc_only,
        stage=_for_signing(stage, task) if signs and not scenario.fork else stage,
        addresses={key: token.address for key, token in tokens.items()},
        task=task,
        hazards=hazards,
    )


def chain_of(choice: WorldChoice) -> Profile:
    field = "chainToml" if choice.HasField("chain_toml") else "chain"
    try:
        if choice.HasField("chain_toml"):
            return parse_profile(choice.chain_toml)
        return built_in_profile(choice.chain or DEFAULT_CHAIN)
    except DocumentError as error:
        raise invalid(f"{field}: {error}") from error


def own_wallet(text: str, stage: Stage) -> str:
    if not is_address(text):
        raise invalid(f"wallet must be an address, 0x and 40 hex digits; got {quoted(text)}.")
    wallet = checksummed(text)
    is_reserved = wallet in (addresses.ISSUER, ETHER) or int(wallet, 16) <= LAST_PRECOMPILE
    if is_reserved or wallet.lower() in stage.contracts:
        raise invalid(f"wallet {wallet} is a contract here. Give the address of a throwaway key.")
    return wallet


def staging_of(choice: WorldChoice) -> Staging:
    """With the lab's own wallet, so that the runs of one world can share it."""
    from_file = choice.HasField("scenario_toml")
    text = choice.scenario_toml if from_file else loader.built_in_text(choice.scenario)
    signs = choice.HasField("wallet")
    timing = _Timing(
        choice.opens_at_s,
        choice.duration_s if choice.HasField("duration_s") else None,
        choice.prices_csv if choice.HasField("prices_csv") else None,
    )
    return _staging(text, choice.task, choice.seed, choice.twin, chain_of(choice), signs, timing)
