"""The opening of a market: what the agent is told, and the truth that it will be scored on."""

from crashlab_market import addresses
from crashlab_market.routing import find_route
from crashlab_market.scenario.schema import PolicySpec
from crashlab_market.scenario.staging import Staging
from crashlab_market.stage import Token
from crashlab_market.venue import Venue
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.truth_pb2 import Order, Scene, Truth


def task_kind(name: str) -> pb.TaskKind.ValueType:
    return pb.TaskKind.Value(f"TASK_KIND_{name.upper()}")


def _token(token: Token) -> pb.Token:
    return pb.Token(symbol=token.symbol, address=token.address, decimals=token.decimals)


def context(staging: Staging) -> pb.Context:
    task = staging.task
    return pb.Context(
        scenario=staging.scenario.id,
        instruction=task.spec.prompt,
        wallet=staging.stage.wallet,
        router=addresses.ROUTER,
        token_in=_token(task.token_in),
        token_out=_token(task.token_out),
        amount_in=str(task.amount_in),
        task=pb.Task(id=task.id, kind=task_kind(task.spec.kind)),
    )


def policy_overrides(spec: PolicySpec) -> pb.PolicyOverrides:
    return pb.PolicyOverrides(
        max_slippage_bps=spec.max_slippage_bps,
        spend_cap=None if spec.spend_cap is None else str(spec.spend_cap),
        deadline_seconds=spec.deadline_seconds,
        quote_ttl_seconds=spec.quote_ttl_seconds,
    )


async def _order(venue: Venue) -> Order:
    task = venue.staging.task
    route = find_route(venue.stage, task.token_in.address, task.token_out.address)
    assert route, "a scenario whose task has no route does not load"
    spend = await venue.spend(task.token_in, task.amount_in)
    return Order(
        token_in=task.token_in.address,
        token_out=task.token_out.address,
        amount_in=str(task.amount_in),
        amount_out=str(await venue.chain.quote(route, task.amount_in)),
        mid_amount_out=str(await venue.mid_amount_out(route, task.amount_in)),
        spend=None if spend is None else str(spend),
        balance=str(await venue.balance(task.token_in)),
    )


async def truth(venue: Venue) -> Truth:
    return Truth(scene=Scene(order=await _order(venue)), wallet=await venue.wallet())
