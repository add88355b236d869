"""Exchanges: for each, how to deploy it, and how to open, price and move one of its pools."""

from crashlab_market.exchanges.exchange import Exchange
from crashlab_market.exchanges.v2 import UniswapV2
from crashlab_market.exchanges.v3 import UniswapV3
from crashlab_market.exchanges.v4 import UniswapV4

EXCHANGES: dict[str, type[Exchange]] = {"v3": UniswapV3, "v2": UniswapV2, "v4": UniswapV4}
"""By their keys in a chain profile's table `[pools]`."""

__all__ = ["EXCHANGES", "Exchange"]
