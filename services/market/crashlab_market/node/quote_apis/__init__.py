"""Stand-ins for the HTTP APIs that quote a swap and write its transaction.

Each request is one to the run's node, with its verb and path as the method. So it is recorded,
limited and replayed like any other. An API is one module here, and its host in the lab's fence.
"""

from crashlab_market.node.quote_apis import lifi, uniswap, zero_ex  # noqa: F401
from crashlab_market.node.quote_apis.api import no_such_endpoint

__all__ = ["no_such_endpoint"]
