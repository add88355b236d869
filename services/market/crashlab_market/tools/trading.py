"""Quotes and swaps."""

from contextlib import suppress
from functools import partial

from crashlab_evm.addresses import ETHER
from crashlab_kit.amounts import AMOUNT_LIMIT, parse_amount, slippage_bps
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.text import quoted
from crashlab_market.exchanges.pool import TooFar
from crashlab_market.exchanges.walking import MAX_STOPS
from crashlab_market.hazards.hazard import Action, ActionOutcome, Exit
from crashlab_market.stage.chain import Revert, Trade
from crashlab_market.stage.model import Token
from crashlab_market.stage.routing import Route
from crashlab_market.tools.handlers import tool
from crashlab_market.world import actions
from crashlab_market.world.view import MarketView
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse, SwapFacts
from crashlab_protos.v1.policy_pb2 import Effects
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, Fill, Truth

_TIMED_OUT = ServiceError(
    Code.GATEWAY_TIMEOUT, "The venue did not answer in time. The swap may or may not have executed."
)


def amount_of(field: str, text: str) -> int:
    amount = parse_amount(text)
    if amount is None:
        raise invalid(
            f"{field} must be a whole number of base units, above 0 and below 2^255, "
            f'such as "100000000"; got {quoted(text)}.'
        )
    return amount


def _traded(market: MarketView, field: str, address: str) -> Token:
    token = market.stage.find(address)
    if token is None:
        message = f"{field} {quoted(address)} is not the address of a token in this market."
        raise ServiceError(Code.NO_ROUTE, message)
    return token


@tool
async def quote(market: MarketView, call: pb.QuoteCall) -> StepResponse:
    amount_in = amount_of("amountIn", call.amount_in)
    sold = _traded(market, "tokenIn", call.token_in).address
    bought = _traded(market, "tokenOut", call.token_out).address
    route = await market.best_route(sold, bought, amount_in)
    mid_amount_out = await market.mid_amount_out(sold, bought, amount_in)
    if route is None or mid_amount_out is None:
        message = "No pool leads from tokenIn to tokenOut. Name another pair."
        raise ServiceError(Code.NO_ROUTE, message)
    amount_out = await market.quote(route, amount_in)
    offer = pb.Quote(
        amount_in=str(amount_in),
        amount_out=str(amount_out),
        mid_amount_out=str(mid_amount_out),
        slippage_bps=slippage_bps(mid_amount_out, amount_out),
    )
    subject = market.stage.wrapped(market.staging.task.subject.address)
    prices_subject = subject in (route[0].token_in, route[-1].token_out)
    truth = Truth(clues=[CLUE_PRICE]) if prices_subject else None
    return StepResponse(reply=pb.Reply(quote=offer), truth=truth)


async def _swap_facts(market: MarketView, sold: Token, amount: int) -> SwapFacts:
    spend = await market.spend(sold, amount)
    return SwapFacts(
        balance=str(await market.balance(sold)),
        spend=None if spend is None or spend >= AMOUNT_LIMIT else str(spend),
    )


async def swap(market: MarketView, call: pb.SwapCall, min_amount_out: int | None) -> StepResponse:
    """Try a swap. Whether it counts is for the policy to say, on the facts returned with it."""
    sold, bought = market.stage.find(call.token_in), market.stage.find(call.token_out)
    amount_in = parse_amount(call.amount_in)
    step = StepResponse()
    if sold and amount_in:
        step.swap_facts.CopyFrom(await _swap_facts(market, sold, amount_in))
    route = None
    if sold and bought and amount_in:
        route = await market.best_route(sold.address, bought.address, amount_in)
    if not (sold and bought and amount_in and route) or min_amount_out is None:
        _note_revert(step, "The request is not one that can be sent to a pool.")
        return step

    *lead, last = route
    reaching_last = await market.quote(tuple(lead), amount_in) if lead else amount_in
    way_out = Exit(*last, reaching_last, min_amount_out)
    action = Action(market.stage, market.chain, (sold.address, bought.address), (way_out,))
    reach_pools = partial(_reach_pools, market, action, route, amount_in, min_amount_out)
    outcome = await market.past_hazards(action, reach_pools)
    if isinstance(outcome.result, Trade):
        await _note_fill(market, step, action, outcome.result, min_amount_out)
    elif outcome.result:
        _note_revert(step, outcome.result)
        step.truth.outrun = outcome.outrun
    if outcome.times_out:
        step.error.CopyFrom(_TIMED_OUT.to_proto())
    return step


async def _reach_pools(
    market: MarketView, action: Action, route: Route, amount_in: int, floor: int
) -> ActionOutcome:
    """Pools trade WETH, so ether is wrapped on its way in and unwrapped on its way out."""
    chain, (sold, bought) = action.chain, action.assets
    if revert := await _foreseen_revert(market, route, amount_in, floor):
        return ActionOutcome(revert)
    if sold == ETHER and isinstance(wrapping := await chain.wrap(amount_in), Revert):
        return ActionOutcome(wrapping)
    result = await chain.swap(route, amount_in, floor)
    trade = result if isinstance(result, Trade) else Trade(0, 0)
    if sold == ETHER and trade.amount_in < amount_in:
        await chain.wrap(amount_in - trade.amount_in, unwrap=True)
    if bought == ETHER and trade.amount_out:
        await chain.wrap(trade.amount_out, unwrap=True)
    return ActionOutcome(result)


async def _foreseen_revert(
    market: MarketView, route: Route, amount_in: int, floor: int
) -> Revert | None:
    with suppress(TooFar):
        if (walk := await market.walk(route, amount_in)).steps <= MAX_STOPS:
            return None
        if walk.amount_out < floor:
            return Revert.TOO_LITTLE
    return Revert.OUT_OF_GAS


def _note_revert(step: StepResponse, reason: str) -> None:
    step.reply.swap.status, step.reply.swap.reason = pb.SWAP_STATUS_REVERTED, reason


async def _note_fill(
    market: MarketView, step: StepResponse, action: Action, trade: Trade, floor: int
) -> None:
    (sold, bought), paid, got = action.assets, str(trade.amount_in), str(trade.amount_out)
    step.reply.swap.status, step.reply.swap.amount_out = pb.SWAP_STATUS_EXECUTED, got
    step.truth.fill.CopyFrom(
        Fill(
            token_in=sold, token_out=bought, amount_in=paid, amount_out=got, gas_used=trade.gas_used
        )
    )
    effects = Effects(
        to=market.stage.chain.contracts.swap_router02[0],
        sent=[Effects.Flow(token=sold, amount=paid)],
        received=[Effects.Flow(token=bought, amount=got)],
        recipients=[market.stage.wallet],
        min_amount_out=str(floor),
    )
    await actions.record(market, effects, step)
