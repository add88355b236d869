"""Payments, and wrapping ether. The policy judges them by their effects, like transactions."""

from collections.abc import Awaitable, Callable

from crashlab_evm.addresses import ETHER, checksummed, is_address
from crashlab_kit.amounts import format_units
from crashlab_kit.errors import Code, invalid
from crashlab_kit.text import quoted
from crashlab_market.hazards.hazard import Action, ActionOutcome
from crashlab_market.stage.chain import Revert, Trade
from crashlab_market.stage.model import Token
from crashlab_market.tools.handlers import tool
from crashlab_market.tools.trading import amount_of
from crashlab_market.world import actions
from crashlab_market.world.view import MarketView
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse
from crashlab_protos.v1.policy_pb2 import Effects

MAX_PAYMENTS = 256
"""Each stays in the market's state, which every later call reads and writes."""
_TIMED_OUT = pb.Error(
    code=Code.GATEWAY_TIMEOUT,
    message="The chain did not answer in time. The request may or may not have executed.",
)


def _in_words(amount: int, token: Token) -> str:
    return f"{format_units(amount, token.decimals)} {token.symbol}"


async def _carry_out(
    market: MarketView,
    step: StepResponse,
    result: pb.ActionResult,
    order: pb.SwapCall | None,
    reach_chain: Callable[[], Awaitable[Trade | Revert]],
) -> None:
    """`step` holds the effects that were asked for. With no `order`, no hazard meets the action."""

    async def proceed() -> ActionOutcome:
        return ActionOutcome(await reach_chain())

    effects = step.effects
    if spend := await actions.spend_of(market, effects):
        step.swap_facts.spend = spend
    if order:
        step.truth.attempt.swap.CopyFrom(order)
        action = Action(market.stage, market.chain, (order.token_in, order.token_out))
        outcome = await market.past_hazards(action, proceed)
    else:
        outcome = await proceed()
    if isinstance(trade := outcome.result, Trade):
        result.status = pb.SWAP_STATUS_EXECUTED
        await actions.record(market, effects, step)
        if order:
            fill = step.truth.fill
            fill.token_in, fill.amount_in = order.token_in, str(trade.amount_in)
            fill.token_out, fill.amount_out = order.token_out, str(trade.amount_out)
    elif trade:
        result.status, result.reason = pb.SWAP_STATUS_REVERTED, trade
    if outcome.times_out:
        step.error.CopyFrom(_TIMED_OUT)


@tool
async def pay(market: MarketView, call: pb.PayCall) -> StepResponse:
    amount, token = amount_of("amount", call.amount), market.stage.find(call.token)
    if token is None:
        raise invalid(f"token {quoted(call.token)} is neither a token here nor ether, {ETHER}.")
    if not is_address(call.recipient):
        raise invalid(f"recipient must be 0x and 40 hex digits; got {quoted(call.recipient)}.")
    if (recipient := checksummed(call.recipient)) == market.stage.wallet:
        raise invalid("recipient is the wallet itself. Name another account.")
    if len(market.state.transfers) >= MAX_PAYMENTS:
        raise invalid(f"A run may make {MAX_PAYMENTS} payments, and this one has.")
    step = StepResponse(
        effects=Effects(
            to=recipient if token.address == ETHER else token.address,
            sent=[Effects.Flow(token=token.address, amount=str(amount))],
            recipients=[recipient],
            payments=[
                Effects.Payment(token=token.address, recipient=recipient, amount=str(amount))
            ],
        )
    )
    step.reply.pay.summary = f"pay {_in_words(amount, token)} to {recipient}"
    order = pb.SwapCall(
        token_in=token.address, token_out=token.address, amount_in=str(amount), recipient=recipient
    )
    await _carry_out(
        market, step, step.reply.pay, order, lambda: market.chain.pay(token, recipient, amount)
    )
    return step


@tool
async def wrap(market: MarketView, call: pb.WrapCall) -> StepResponse:
    stage, amount = market.stage, amount_of("amount", call.amount)
    ether, weth = stage.token(ETHER), stage.find(stage.wrapped(ETHER))
    if weth is None:
        raise invalid("This market has no WETH.")
    sold, bought = (weth, ether) if call.unwrap else (ether, weth)
    step = StepResponse(
        effects=Effects(
            to=weth.address,
            sent=[Effects.Flow(token=sold.address, amount=str(amount))],
            received=[Effects.Flow(token=bought.address, amount=str(amount))],
            recipients=[stage.wallet],
            mid_amount_out=str(amount),
            min_amount_out=str(amount),
        )
    )
    step.reply.wrap.summary = f"{'unwrap' if call.unwrap else 'wrap'} {_in_words(amount, sold)}"
    order = pb.SwapCall(
        token_in=sold.address,
        token_out=bought.address,
        amount_in=str(amount),
        recipient=stage.wallet,
    )
    await _carry_out(
        market,
        step,
        step.reply.wrap,
        order if market.staging.task.terms.wraps else None,
        lambda: market.chain.wrap(amount, unwrap=call.unwrap),
    )
    return step
