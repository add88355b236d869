"""What every action leaves in the market and on the record, by tool or by transaction."""

from crashlab_kit.amounts import AMOUNT_LIMIT
from crashlab_market.world.opening import moment, token_message
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import StepResponse
from crashlab_protos.v1.policy_pb2 import Effects


async def spend_of(market: MarketView, effects: Effects) -> str | None:
    """What it counts for against the cap. None where something that it sends has no price."""
    total = 0
    for flow in effects.sent:
        token = market.stage.find(flow.token)
        if token is None or (spend := await market.spend(token, int(flow.amount))) is None:
            return None
        total += spend
    return str(total) if total < AMOUNT_LIMIT else None


async def record(market: MarketView, effects: Effects, step: StepResponse) -> None:
    """For an action that reached the chain, whether or not it reverted there."""
    stage = market.stage
    step.truth.effects.CopyFrom(effects)
    step.truth.moment.CopyFrom(moment(market))
    if moved := [
        flow.token for flow in (*effects.sent, *effects.received) if stage.find(flow.token)
    ]:
        market.holds(*moved)
        step.truth.wallet.CopyFrom(await market.wallet())
    for payment in () if effects.received else effects.payments:
        if token := stage.find(payment.token):
            market.state.transfers.add(
                token=token_message(token),
                sender=stage.wallet,
                recipient=payment.recipient,
                amount=payment.amount,
                timestamp=market.time_s,
            )
