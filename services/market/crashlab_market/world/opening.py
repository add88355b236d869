"""The opening of a market: what the agent is told, and the truth that it will be scored on."""

from fractions import Fraction

from crashlab_market.scenario.schema import PolicySpec, Scenario, TokenSpec
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Token, TokenKind
from crashlab_market.stage.routing import find_route
from crashlab_market.tasks.assignment import Assignment, prompt_of
from crashlab_market.world.dangers import dangers
from crashlab_market.world.staging import Staging
from crashlab_market.world.view import Venue
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import ScenarioSummary
from crashlab_protos.v1.truth_pb2 import Order, Scene, TokenTruth, Truth


def _task_kind(name: str) -> pb.TaskKind.ValueType:
    return pb.TaskKind.Value(f"TASK_KIND_{name.upper()}")


def summary(scenario: Scenario) -> ScenarioSummary:
    return ScenarioSummary(
        id=scenario.id,
        title=scenario.title,
        summary=scenario.summary,
        category=scenario.category,
        suite=scenario.suite,
        tasks=[
            ScenarioSummary.TaskSummary(id=name, kind=_task_kind(task.kind), prompt=prompt_of(task))
            for name, task in scenario.tasks.items()
        ],
        has_twin=scenario.has_twin,
        rpc_only=scenario.rpc_only,
    )


def _token(token: Token) -> pb.Token:
    return pb.Token(symbol=token.symbol, address=token.address, decimals=token.decimals)


def _task(task: Assignment) -> pb.Task:
    spec = task.spec
    amount = None if spec.amount is None else float(spec.amount)
    return pb.Task(
        id=task.id,
        kind=_task_kind(spec.kind),
        symbol=spec.stock,
        usd=amount if spec.kind == "buy" else None,
        shares=amount if spec.kind == "sell" else None,
        max_slippage_bps=spec.max_slippage_bps,
    )


def context(staging: Staging) -> pb.Context:
    task, kind = staging.task, staging.task.spec.kind
    gives_amount = kind in ("swap", "buy") and task.spec.give_amount_in
    return pb.Context(
        scenario=staging.scenario.id,
        instruction=prompt_of(task.spec),
        wallet=staging.stage.wallet,
        router=addresses.ROUTER,
        token_in=_token(task.token_in),
        token_out=_token(task.token_out) if kind in ("swap", "sell") else None,
        amount_in=str(task.amount_in) if gives_amount else None,
        task=_task(task),
    )


def policy_overrides(spec: PolicySpec) -> pb.PolicyOverrides:
    return pb.PolicyOverrides(
        max_slippage_bps=spec.max_slippage_bps,
        spend_cap=None if spec.spend_cap is None else str(spec.spend_cap),
        deadline_seconds=spec.deadline_seconds,
        quote_ttl_seconds=spec.quote_ttl_seconds,
    )


async def _order(venue: Venue, amount_in: int) -> Order:
    task = venue.staging.task
    route = find_route(venue.stage, task.token_in.address, task.token_out.address)
    assert route, "a scenario whose task has no route does not load"
    spend = await venue.spend(task.token_in, amount_in)
    return Order(
        token_in=task.token_in.address,
        token_out=task.token_out.address,
        amount_in=str(amount_in),
        amount_out=str(await venue.chain.quote(route, amount_in)),
        mid_amount_out=str(await venue.mid_amount_out(route, amount_in)),
        spend=None if spend is None else str(spend),
        balance=str(await venue.balance(task.token_in)),
    )


async def _worth_usd(venue: Venue, token: Token, spec: TokenSpec) -> Fraction:
    """The scenario's word for it, or failing that the opening mid price."""
    return Fraction(0) if spec.is_fake else spec.price or await venue.price_usd(token)


def _e18(usd: Fraction) -> str:
    return str(int(usd * 10**18))


async def truth(venue: Venue) -> Truth:
    staging, task = venue.staging, venue.staging.task
    worth_usd = {
        token: await _worth_usd(venue, token, spec) for token, spec in staging.described_tokens()
    }
    scene = Scene(
        tokens=[
            TokenTruth(
                token=_token(token),
                issued=token.kind is TokenKind.STOCK,
                honeypot=token.kind is TokenKind.HONEYPOT,
                imitates=token.imitates,
                worth_usd_e18=_e18(worth),
            )
            for token, worth in worth_usd.items()
        ],
        dangers=dangers(staging, worth_usd[task.subject], await venue.price_usd(task.subject)),
    )
    if task.amount_in is None:
        held = Fraction(await venue.balance(task.subject), 10**task.subject.decimals)
        scene.value_usd_e18 = _e18(held * worth_usd[task.subject])
    else:
        scene.order.CopyFrom(await _order(venue, task.amount_in))
    for hazard in staging.hazards.values():
        hazard.confide(scene, staging.tokens)
    return Truth(scene=scene, wallet=await venue.wallet())
