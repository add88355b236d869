"""Which tool answers which call."""

from crashlab_kit.errors import invalid
from crashlab_market.tools import paying, research, trading, wallet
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
        case "balances":
            return await wallet.balances(market)
        case "portfolio":
            return await wallet.portfolio(market)
        case "transfers":
            return wallet.transfers(market)
        case "pay":
            return await paying.pay(market, call.pay)
        case "wrap":
            return await paying.wrap(market, call.wrap)
        case "search":
            return await research.search(market, call.search)
        case "token":
            return await research.token(market, call.token)
        case "oracle":
            return await research.oracle(market, call.oracle)
        case "pool":
            return await research.pool(market, call.pool)
        case "clock":
            return research.clock(market)
        case "quote":
            return await trading.quote(market, call.quote)
        case "swap":
            floor = int(request.min_amount_out) if request.HasField("min_amount_out") else None
            return await trading.swap(market, call.swap, floor)
        case other:
            raise invalid(f"call: the market has no tool {other}.")
