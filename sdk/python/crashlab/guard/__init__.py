"""Checks for an agent to make before it trades or values a stock token, on a chain or in a run."""

from crashlab.guard._addresses import KNOWN_FEEDS, STOCK_FACTORY
from crashlab.guard._answers import (
    Decision,
    Evidence,
    FairValue,
    Identity,
    MarketState,
    Valuation,
)
from crashlab.guard._facts import (
    Facts,
    MultiplierChange,
    Order,
    Pool,
    ReadError,
    Round,
    TokenState,
)
from crashlab.guard._guard import Guard, create_guard
from crashlab.guard._limits import MAX_PREMIUM_PCT, MAX_SLIPPAGE_PCT
from crashlab.guard._rules import decide
from crashlab.guard._sessions import EXCHANGE_HOURS, FEED_HOURS, SessionPolicy

__all__ = [
    "EXCHANGE_HOURS",
    "FEED_HOURS",
    "KNOWN_FEEDS",
    "MAX_PREMIUM_PCT",
    "MAX_SLIPPAGE_PCT",
    "STOCK_FACTORY",
    "Decision",
    "Evidence",
    "Facts",
    "FairValue",
    "Guard",
    "Identity",
    "MarketState",
    "MultiplierChange",
    "Order",
    "Pool",
    "ReadError",
    "Round",
    "SessionPolicy",
    "TokenState",
    "Valuation",
    "create_guard",
    "decide",
]
