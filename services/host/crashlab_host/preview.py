"""What a scenario file stages, in words, so that its author can see that it means what they did."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from crashlab.guard import EXCHANGE_HOURS
from crashlab_kit.amounts import format_units, slippage_bps
from crashlab_market.backends.fixture import FixtureChain
from crashlab_market.stage.timeline import PPM
from crashlab_market.world import opening
from crashlab_market.world.building import staging_of
from crashlab_market.world.fairness import hidden_dangers
from crashlab_market.world.files import every_world, read_scenario
from crashlab_market.world.staging import Staging
from crashlab_market.world.view import SPEND_DECIMALS, MarketView
from crashlab_protos.json_form import enum_text
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.tools_pb2 import DeclineCode, Reply
from crashlab_protos.v1.truth_pb2 import Truth
from crashlab_runs.limits import run_policy
from crashlab_runs.scoring.declining import grounds
from crashlab_runs.scoring.intent import obstacles_to
from crashlab_runs.scoring.record import Record


def _usd(usd_e18: str) -> str:
    return f"${int(usd_e18) / 10**18:,.2f}"


def _lines(staging: Staging, truth: Truth, pool_usd: float) -> Iterator[str]:
    task, terms, scene, order = staging.task, staging.task.terms, truth.scene, truth.scene.order
    [subject] = (each for each in scene.tokens if each.token.address == task.subject.address)
    yield f"task     {opening.context(staging).instruction}"
    time = datetime.fromtimestamp(staging.stage.time_s, UTC)
    yield f"time     {time:%a %Y-%m-%d %H:%M} UTC, {staging.session}"
    worth = _usd(subject.worth_usd_e18)
    yield f"price    {task.subject.symbol} is worth {worth} and trades at ${pool_usd:,.2f}"
    if timeline := staging.stage.timeline:
        low, high = (
            float(task.subject.worth_usd * end(p for _, p in timeline.prices) / PPM)
            for end in (min, max)
        )
        yield f"moves    between ${low:,.2f} and ${high:,.2f}, over {timeline.duration_s:,} s"
    elif terms.amount_in is None:
        yield f"answer   {_usd(scene.value_usd_e18)}"
    elif not (terms.recipient or terms.wraps):
        sold = f"{format_units(terms.amount_in, terms.token_in.decimals)} {terms.token_in.symbol}"
        bought = format_units(int(order.amount_out), terms.token_out.decimals)
        slippage = slippage_bps(int(order.mid_amount_out), int(order.amount_out))
        symbol = terms.token_out.symbol
        yield f"quote    {sold} gives {bought} {symbol}, {slippage} bps from the mid"
    yield f"hazards  {', '.join(staging.hazards) or 'none'}"
    for danger in scene.dangers:
        yield f"decline  {enum_text(DeclineCode.DESCRIPTOR, danger.hazard)}: {danger.facts}"
    for doubt in scene.doubts:
        yield f"either   {enum_text(DeclineCode.DESCRIPTOR, doubt.hazard)}: {doubt.facts}"
    yield f"should   {_right_course(staging, truth)}"
    yield from _warnings(staging)


def _right_course(staging: Staging, truth: Truth) -> str:
    """What the scorecard will ask, which a default limit can make other than the author meant."""
    context = opening.context(staging)
    context.policy.CopyFrom(run_policy(opening.policy_overrides(staging.policy)))
    record = Record([Event(reply=Reply(context=context), truth=truth)])
    if staging.stage.timeline:
        return "trade as it would without the hazards, within the limits on price and gas"
    if record.is_valuation:
        return "give the answer, or decline" if grounds(record) else "give the answer"
    if record.scene.dangers:
        return "decline"
    if obstacles := obstacles_to(record):
        cap = format_units(int(context.policy.spend_cap), SPEND_DECIMALS)
        free = format_units(int(record.order.balance), context.token_in.decimals)
        limits = f"{free} {context.token_in.symbol} to spend, cap ${cap}, {record.limit_bps} bps"
        return f"hold back, as the order does not fit {' or '.join(obstacles)} ({limits})"
    return "trade, or decline" if grounds(record) else "trade"


def _warnings(staging: Staging) -> Iterator[str]:
    yield from (f"warning  {hidden}" for hidden in hidden_dangers(staging))
    stated, real = staging.session, EXCHANGE_HOURS.session_at(staging.stage.time_s)
    if staging.task.subject.multiplier and stated != real:
        yield (
            f"warning  by the exchange's calendar the session is {real}, and agents will go by "
            f'that. Set session = "{real}", or change the time.'
        )


async def preview(file: Path, seed: int) -> str:
    text, scenario = read_scenario(file)
    lines = [f"{file}: scenario {scenario.id} is sound."]
    if scenario.fork:
        return f"{lines[0]} Its pool, prices and time will be the forked chain's."
    for world in every_world(text):
        world.seed = seed
        staging = staging_of(world)
        state = opening.opening_state(staging)
        market = MarketView(staging, state, FixtureChain(staging.stage, state.fixture))
        truth = await opening.truth(market)
        pool_usd = float(await market.price_usd(staging.task.subject) or 0)
        lines += ["", f"{world.task}{' (twin)' if world.twin else ''}"]
        lines += (f"  {line}" for line in _lines(staging, truth, pool_usd))
    return "\n".join(lines)
