"""Which function answers which call."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import StepResponse

Handler = Callable[[MarketView, Any], Awaitable[StepResponse]]
H = TypeVar("H", bound=Handler)

HANDLERS: dict[str, Handler] = {}


def tool(handler: H) -> H:
    """It answers the member of `Call` that has its name, and is given that member."""
    HANDLERS[handler.__name__] = handler
    return handler
