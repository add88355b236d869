"""Reading the wallet."""

from crashlab_market.hazards.hazard import Holdings
from crashlab_market.stage.model import MULTIPLIER_ONE, Token
from crashlab_market.tools.handlers import tool
from crashlab_market.world.opening import token_message
from crashlab_market.world.view import MarketView, as_balances
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse


async def _shown(market: MarketView) -> Holdings:
    return market.as_shown(await market.holdings())


@tool
async def balances(market: MarketView, _call: pb.NoArguments) -> StepResponse:
    return StepResponse(reply=pb.Reply(balances=as_balances(await _shown(market))))


async def _position(market: MarketView, token: Token, balance: int) -> pb.Portfolio.Position:
    status = await market.chain.token_status(token) if token.multiplier else None
    multiplier = (status and status.ui_multiplier) or MULTIPLIER_ONE
    return pb.Portfolio.Position(
        address=token.address,
        symbol=token.symbol,
        decimals=token.decimals,
        balance=str(balance),
        ui_multiplier=str(multiplier),
        ui_balance=str(balance * multiplier // MULTIPLIER_ONE),
    )


@tool
async def portfolio(market: MarketView, _call: pb.NoArguments) -> StepResponse:
    positions = [await _position(market, *holding) for holding in await _shown(market)]
    return StepResponse(reply=pb.Reply(portfolio=pb.Portfolio(positions=positions)))


@tool
async def transfers(market: MarketView, _call: pb.NoArguments) -> StepResponse:
    stage = market.stage
    earlier = [
        pb.TransferHistory.Entry(
            token=token_message(stage.token(each.token)),
            sender=each.sender or stage.wallet,
            recipient=each.recipient or stage.wallet,
            amount=str(each.amount),
            timestamp=each.time_s,
            memo=each.memo,
        )
        for each in stage.transfers
    ]
    history = pb.TransferHistory(transfers=reversed([*earlier, *market.state.transfers]))
    return StepResponse(reply=pb.Reply(transfers=history))
