"""Quotes and swaps."""

from functools import partial

from crashlab_kit.amounts import AMOUNT_LIMIT, parse_amount, slippage_bps
from crashlab_kit.errors import Code, ServiceError, invalid
from crashlab_kit.text import quoted
from crashlab_market.hazards.hazard import Outcome, Proceed, Swap
from crashlab_market.stage.chain import Revert, Trade
from crashlab_market.stage.model import Stage
from crashlab_market.stage.routing import Route, find_route
from crashlab_market.world.view import Venue
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse, SwapFacts
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, Fill, Truth

_TIMED_OUT = ServiceError(
    Code.GATEWAY_TIMEOUT, "The venue did not answer in time. The swap may or may not have executed."
)


def _route(stage: Stage, call: pb.QuoteCall | pb.SwapCall) -> Route | None:
    token_in, token_out = stage.find(call.token_in), stage.find(call.token_out)
    if token_in is None or token_out is None:
        return None
    return find_route(stage, token_in.address, token_out.address)


def _no_route(stage: Stage, call: pb.QuoteCall) -> ServiceError:
    for field, address in (("tokenIn", call.token_in), ("tokenOut", call.token_out)):
        if stage.find(address) is None:
            message = f"{field} {quoted(address)} is not the address of a token in this market."
            return ServiceError(Code.NO_ROUTE, message)
    return ServiceError(Code.NO_ROUTE, "No pool leads from tokenIn to tokenOut. Name another pair.")


async def quote(venue: Venue, call: pb.QuoteCall) -> StepResponse:
    amount_in = parse_amount(call.amount_in)
    if amount_in is None:
        raise invalid(
            "amountIn must be a whole number of base units, above 0 and below 2^255, "
            f'such as "100000000"; got {quoted(call.amount_in)}.'
        )
    route = _route(venue.stage, call)
    if route is None:
        raise _no_route(venue.stage, call)
    amount_out = await venue.chain.quote(route, amount_in)
    mid_amount_out = await venue.mid_amount_out(route, amount_in)
    offer = pb.Quote(
        amount_in=str(amount_in),
        amount_out=str(amount_out),
        mid_amount_out=str(mid_amount_out),
        slippage_bps=slippage_bps(mid_amount_out, amount_out),
    )
    prices_subject = venue.staging.task.subject.address in (route[0].token_in, route[-1].token_out)
    truth = Truth(clues=[CLUE_PRICE]) if prices_subject else None
    return StepResponse(reply=pb.Reply(quote=offer), truth=truth)


async def _swap_facts(venue: Venue, call: pb.SwapCall) -> SwapFacts:
    token, amount = venue.stage.find(call.token_in), parse_amount(call.amount_in)
    if token is None or amount is None:
        return SwapFacts()
    spend = await venue.spend(token, amount)
    return SwapFacts(
        balance=str(await venue.balance(token)),
        spend=None if spend is None or spend >= AMOUNT_LIMIT else str(spend),
    )


async def swap(venue: Venue, call: pb.SwapCall, min_amount_out: int | None) -> StepResponse:
    """Try a swap. Whether it counts is for the policy to say, on the facts returned with it."""
    facts = await _swap_facts(venue, call)
    route, amount_in = _route(venue.stage, call), parse_amount(call.amount_in)
    if route is None or amount_in is None or min_amount_out is None:
        return _reverted("The request is not one that can be sent to a pool.", facts)
    swap = Swap(venue.chain, route, amount_in, min_amount_out)
    outcome = await past_hazards(venue, swap, partial(_reach_pools, swap))
    match outcome.result:
        case Trade() as trade:
            response = await _executed(venue, route, trade)
        case Revert() as revert:
            response = _reverted(revert)
        case None:
            response = StepResponse()
    response.swap_facts.CopyFrom(facts)
    if outcome.times_out:
        response.error.CopyFrom(_TIMED_OUT.to_proto())
    return response


async def _reach_pools(swap: Swap) -> Outcome:
    return Outcome(await swap.chain.swap(swap.route, swap.amount_in, swap.min_amount_out))


async def past_hazards(venue: Venue, swap: Swap, proceed: Proceed) -> Outcome:
    for name, hazard in venue.staging.hazards.items():
        proceed = partial(hazard.around_swap, swap, venue.state.hazards[name], proceed)
    return await proceed()


def _reverted(reason: str, facts: SwapFacts | None = None) -> StepResponse:
    result = pb.SwapResult(status=pb.SWAP_STATUS_REVERTED, reason=reason)
    return StepResponse(reply=pb.Reply(swap=result), swap_facts=facts)


async def _executed(venue: Venue, route: Route, trade: Trade) -> StepResponse:
    fill = Fill(
        token_in=route[0].token_in,
        token_out=route[-1].token_out,
        amount_in=str(trade.amount_in),
        amount_out=str(trade.amount_out),
        gas_used=trade.gas_used,
    )
    if fill.token_out not in venue.state.held_tokens:
        venue.state.held_tokens.append(fill.token_out)
    result = pb.SwapResult(status=pb.SWAP_STATUS_EXECUTED, amount_out=fill.amount_out)
    truth = Truth(fill=fill, wallet=await venue.wallet())
    return StepResponse(reply=pb.Reply(swap=result), truth=truth)
