"""Reading the wallet."""

from crashlab_market.venue import Venue
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.market_pb2 import StepResponse


async def balances(venue: Venue) -> StepResponse:
    return StepResponse(reply=pb.Reply(balances=await venue.wallet()))
