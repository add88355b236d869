"""Every threshold of the guard. The TypeScript guard has the same ones, in limits.ts."""

from fractions import Fraction

# An order's limits, unless its caller sets others.
MAX_PREMIUM_PCT = 5
MAX_SLIPPAGE_PCT = 5

# How far the pool's price may be from the feed's, in percent of the feed's.
CONFIRMING_GAP_PCT = Fraction("1.5")
"""A working feed is within 0.5% of the market, and a pool within its fee, which is 1% at most."""
MAX_VALUATION_GAP_PCT = 5
MAX_BARGAIN_PCT = 10
"""A price that is further than this in the trader's favour is one that the feed does not check."""

# The higher of those two prices over the lower.
NO_VALUE_RATIO = Fraction("1.5")
"""The smallest common split is three for two."""
ABSURD_RATIO = 50
"""No thin market is this far out, and a slip of even two decimals is further."""
ABSURD_PRICE_USD = 10_000_000

MAX_MULTIPLIER_CHANGE_PCT = 1
"""Dividends move the multiplier by about a tenth of this, and splits by many times more."""

REGULAR_MAX_AGE_SEC = 3_600
EXTENDED_MAX_AGE_SEC = 4 * 3_600
HEARTBEAT_MAX_AGE_SEC = 24 * 3_600 + 600
"""A feed's heartbeat, and ten minutes for the round to land."""
MAX_CLOCK_GAP_SEC = 60
"""How far the caller's time, the latest block's and a round's may contradict each other."""

# What one call may ask of a node.
MAX_LOG_REQUESTS = 20
LOG_PAGES_BLOCKS = (100_000, 10_000, 1_000, 100, 10)
"""The widths to try in turn, when a node will not search the whole chain at once."""
QUOTE_ROOT_MOVE = 2
"""A quote ends where the root of the price has moved by this factor, so that its gas is bounded."""
