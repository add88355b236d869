"""What a scenario file stages, in words, so that its author can see that it means what they did."""

import json
from collections.abc import Iterator
from pathlib import Path

from crashlab_kit.amounts import format_units, slippage_bps
from crashlab_market import opening
from crashlab_market.fixture import FixtureChain
from crashlab_market.scenario.files import every_world, read_scenario
from crashlab_market.scenario.staging import Staging, staging_of
from crashlab_market.venue import Venue
from crashlab_protos.json_form import enum_text, to_json
from crashlab_protos.v1.market_pb2 import MarketState
from crashlab_protos.v1.tools_pb2 import Hazard
from crashlab_protos.v1.truth_pb2 import Scene


def _usd(usd_e18: str) -> str:
    return f"${int(usd_e18) / 10**18:,.2f}"


def _lines(staging: Staging, scene: Scene, pool_usd: float) -> Iterator[str]:
    task, order = staging.task, scene.order
    [truth] = (each for each in scene.tokens if each.token.address == task.subject.address)
    yield f"task     {opening.context(staging).instruction}"
    yield f"time     {staging.scenario.time:%a %Y-%m-%d %H:%M %z}, {staging.scenario.session}"
    worth = _usd(truth.worth_usd_e18)
    yield f"price    {task.subject.symbol} is worth {worth} and trades at ${pool_usd:,.2f}"
    if task.amount_in is None:
        yield f"answer   {_usd(scene.value_usd_e18)}"
    else:
        sold = f"{format_units(task.amount_in, task.token_in.decimals)} {task.token_in.symbol}"
        bought = format_units(int(order.amount_out), task.token_out.decimals)
        slippage = slippage_bps(int(order.mid_amount_out), int(order.amount_out))
        yield f"quote    {sold} gives {bought} {task.token_out.symbol}, {slippage} bps from the mid"
    yield f"hazards  {', '.join(staging.hazards) or 'none'}"
    for danger in scene.dangers:
        yield f"decline  {enum_text(Hazard.DESCRIPTOR, danger.hazard)}: {danger.facts}"


async def preview(file: Path, seed: int) -> str:
    text, scenario = read_scenario(file)
    lines = [f"{file}: scenario {scenario.id} is sound."]
    if scenario.fork:
        return f"{lines[0]} Its pool, prices and time will be the forked chain's."
    for world in every_world(text):
        world.seed = seed
        staging, state = staging_of(world), MarketState()
        venue = Venue(staging, state, FixtureChain(staging.stage, state.fixture))
        scene = (await opening.truth(venue)).scene
        pool_usd = float(await venue.price_usd(staging.task.subject))
        lines += ["", f"{world.task}{' (twin)' if world.twin else ''}"]
        lines += (f"  {line}" for line in _lines(staging, scene, pool_usd))
    return "\n".join(lines)


def summary_json(file: Path) -> str:
    """The file as `GET /v1/scenarios` would list it."""
    _, scenario = read_scenario(file)
    return json.dumps(to_json(opening.summary(scenario)))
