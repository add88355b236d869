"""How a market moves by itself. Times are seconds since the opening."""

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction

PPM = 10**6
Path = tuple[tuple[int, int], ...]
"""Times, each with a figure in millionths of its opening value. Straight lines join them."""


def _along(path: Path, time_s: int) -> Fraction:
    after = bisect_right(path, time_s, key=lambda point: point[0])
    if not 0 < after < len(path):
        return Fraction(path[-1 if after else 0][1], PPM)
    (start_s, start), (end_s, end) = path[after - 1 : after + 1]
    return Fraction(start + (end - start) * (time_s - start_s) // (end_s - start_s), PPM)


@dataclass(frozen=True)
class Timeline:
    token: str
    """The address of the token whose price moves."""
    duration_s: int
    prices: Path
    fees: Path
    trade_every_s: int
    feed_deviation_bps: int
    feed_heartbeat_s: int

    def price_factor(self, time_s: int) -> Fraction:
        return _along(self.prices, time_s)

    def fee_factor(self, time_s: int) -> Fraction:
        return _along(self.fees, time_s)


@dataclass(frozen=True)
class Conditions:
    """A living market at one time, as its timeline and then its hazards have it."""

    base_fee_wei: int
    liquidity_share: Fraction = Fraction(1)
    wick: Fraction = Fraction(1)
    """What the pools' price is multiplied by, in the block that the bot wakes up to."""
    feed_publishes: bool = True
    reads_at_s: int | None = None
    """The earlier time whose state the node gives for its latest."""
