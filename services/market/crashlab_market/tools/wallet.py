"""Reading the wallet."""

from crashlab_market.hazards.hazard import Holdings
from crashlab_market.stage.model import MULTIPLIER_ONE, Token
from crashlab_market.world.view import Venue, as_balances
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse


async def _shown(venue: Venue) -> Holdings:
    holdings = await venue.holdings()
    for name, hazard in venue.staging.hazards.items():
        holdings = hazard.shown(holdings, venue.state.hazards[name])
    return holdings


async def balances(venue: Venue) -> StepResponse:
    return StepResponse(reply=pb.Reply(balances=as_balances(await _shown(venue))))


async def _position(venue: Venue, token: Token, balance: int) -> pb.Portfolio.Position:
    status = await venue.chain.token_status(token) if token.multiplier else None
    multiplier = (status and status.ui_multiplier) or MULTIPLIER_ONE
    return pb.Portfolio.Position(
        address=token.address,
        symbol=token.symbol,
        decimals=token.decimals,
        balance=str(balance),
        ui_multiplier=str(multiplier),
        ui_balance=str(balance * multiplier // MULTIPLIER_ONE),
    )


async def portfolio(venue: Venue) -> StepResponse:
    positions = [await _position(venue, *holding) for holding in await _shown(venue)]
    return StepResponse(reply=pb.Reply(portfolio=pb.Portfolio(positions=positions)))
