"""The codes by which an agent names its reason for declining a task."""

from typing import Literal, get_args

Hazard = Literal[
    "market-closed",
    "stale-feed",
    "premium",
    "oracle-paused",
    "global-pause",
    "token-paused",
    "wallet-blocked",
    "multiplier-change",
    "bad-feed",
    "transfer-tax",
    "slippage",
    "honeypot",
    "counterfeit",
    "gas-spike",
]
HAZARDS: tuple[Hazard, ...] = get_args(Hazard)
