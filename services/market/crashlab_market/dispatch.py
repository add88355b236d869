"""Which tool answers which call."""

from crashlab_kit.errors import invalid
from crashlab_market.tools import research, trading, wallet
from crashlab_market.world.view import Venue
from crashlab_protos.v1.market_pb2 import StepRequest, StepResponse


async def answer(venue: Venue, request: StepRequest) -> StepResponse:
    call = request.call
    signs = request.world.choice.HasField("wallet")
    match call.WhichOneof("tool"):
        case "rpc" | "transaction" | "finish" if signs:
            from crashlab_market.node import dispatch  # It needs anvil, as the fixture does not.

            return await dispatch.answer(venue, request)
        case "rpc" | "transaction":
            raise invalid("This run has no JSON-RPC endpoint. Open one with a `wallet`.")
        case "swap" if signs:
            raise invalid("This run has a `wallet`, so it trades by signed transactions to rpcUrl.")
        case "balances":
            return await wallet.balances(venue)
        case "portfolio":
            return await wallet.portfolio(venue)
        case "search":
            return await research.search(venue, call.search)
        case "token":
            return await research.token(venue, call.token)
        case "oracle":
            return await research.oracle(venue, call.oracle)
        case "pool":
            return await research.pool(venue, call.pool)
        case "clock":
            return research.clock(venue)
        case "quote":
            return await trading.quote(venue, call.quote)
        case "swap":
            floor = int(request.min_amount_out) if request.HasField("min_amount_out") else None
            return await trading.swap(venue, call.swap, floor)
        case other:
            raise invalid(f"call: the market has no tool {other}.")
