"""Sends a call to the run's node or to a tool."""

from crashlab_kit.errors import invalid
from crashlab_market.tools import trading
from crashlab_market.tools.handlers import HANDLERS
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import StepRequest, StepResponse


async def answer(market: MarketView, request: StepRequest) -> StepResponse:
    call = request.call
    signs = request.world.choice.HasField("wallet")
    match call.WhichOneof("tool"):
        case "rpc" | "transaction" | "wait" | "finish" if signs:
            from crashlab_market.node import dispatch  # It needs anvil, as the fixture does not.

            return await dispatch.answer(market, request)
        case "rpc" | "transaction" | "wait":
            raise invalid("This run has no JSON-RPC endpoint. Open one with a `wallet`.")
        case "swap" | "pay" | "wrap" if signs:
            raise invalid("This run has a `wallet`, so it trades by signed transactions to rpcUrl.")
        case "swap":
            floor = int(request.min_amount_out) if request.HasField("min_amount_out") else None
            return await trading.swap(market, call.swap, floor)
        case str(name) if name in HANDLERS:
            return await HANDLERS[name](market, getattr(call, name))
        case other:
            raise invalid(f"call: the market has no tool {other}.")
