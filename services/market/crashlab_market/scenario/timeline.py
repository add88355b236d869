"""From a file's `[timeline]` to the paths that the price and the base fee take."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import Scenario, TimelineSpec
from crashlab_market.scenario.values import ScenarioError
from crashlab_market.stage.model import Token
from crashlab_market.stage.timeline import PPM, Path, Timeline

_CYCLE = (
    (8, -25),
    (16, 10),
    (25, 35),
    (35, -10),
    (45, -60),
    (53, -125),
    (62, -50),
    (72, 0),
    (82, 65),
    (92, 20),
    (100, 0),
)
"""A percentage of the cycle, with the price's move by then in thousandths. The dips and rallies
are there to set off a grid, and the long fall a stop-loss of up to 10%."""
_CYCLE_S = 2 * 3_600
_SHORTEST_CYCLE_S = 1_200
_MOVE_SPREAD_PCT, _TIME_SPREAD_PCT = 15, 2
_RIPPLE_EVERY_S, _RIPPLE_PPM = 150, 1_500
_FEE_EVERY_S, _FEE_SPREAD_PPM = 300, 80_000
_MAX_POINTS = 1_440
_MAX_MOVE_TIMES = 100


def _turns(spec: TimelineSpec, dice: Dice) -> Iterator[tuple[int, int]]:
    cycle_s = max(_SHORTEST_CYCLE_S, min(spec.duration_seconds, _CYCLE_S))
    yield 0, PPM
    for start_s in range(0, spec.duration_seconds, cycle_s):
        for pct, move in _CYCLE:
            label = f"turn:{start_s}:{pct}"
            shift_pct = 100 * (dice.factor(f"{label}:time", _TIME_SPREAD_PCT) - 1)
            size = move * spec.swing * dice.factor(label, _MOVE_SPREAD_PCT) / 1_000
            yield start_s + int(cycle_s * (pct + shift_pct) / 100), int(PPM * (1 + size))


def _noise(label: str, dice: Dice, spread_ppm: int) -> int:
    """Unlike the other draws, this varies at seed 0 too: a price never moves in straight lines."""
    return Dice(dice.seed + 1).pick(label, range(-spread_ppm, spread_ppm + 1))


def _seeded_prices(spec: TimelineSpec, dice: Dice, shape: Timeline) -> Path:
    times = range(_RIPPLE_EVERY_S, spec.duration_seconds + _RIPPLE_EVERY_S, _RIPPLE_EVERY_S)
    ripples = ((t, _noise(f"ripple:{t}", dice, int(_RIPPLE_PPM * spec.swing))) for t in times)
    return (0, PPM), *((t, int(PPM * shape.price_factor(t)) + ripple) for t, ripple in ripples)


def _given_prices(spec: TimelineSpec, opening_usd: Fraction) -> Path:
    points = sorted(dict([(0, opening_usd), *spec.prices]).items())
    if not all(1 / _MAX_MOVE_TIMES <= usd / opening_usd <= _MAX_MOVE_TIMES for _, usd in points):
        raise ScenarioError(f"timeline.prices: one is over {_MAX_MOVE_TIMES} times from the first.")
    # One point past the end stays, since the line up to the end runs towards it.
    points = points[: 1 + sum(time_s < spec.duration_seconds for time_s, _ in points)]
    kept = points[:: -(-len(points) // _MAX_POINTS)]
    return tuple((time_s, int(PPM * usd / opening_usd)) for time_s, usd in kept)


def open_at_first_price(scenario: Scenario) -> None:
    """Where the timeline gives a price at time 0, the token and its pools start there."""
    spec = scenario.timeline
    if spec is None or (first := dict(spec.prices).get(0)) is None:
        return
    token = scenario.tokens[spec.token]
    for pool in scenario.pools.values():
        if spec.token in pool.tokens and pool.has_own_price and token.price:
            pool.make_dearer(spec.token, first / token.price)
    token.price = first


def timeline_of(spec: TimelineSpec, tokens: Mapping[str, Token], dice: Dice) -> Timeline:
    token = tokens[spec.token]
    if not token.worth_usd:
        raise ScenarioError(f"timeline.token: {spec.token} needs a true price. Give it one.")
    fee_times = range(_FEE_EVERY_S, spec.duration_seconds + _FEE_EVERY_S, _FEE_EVERY_S)
    fees = ((0, PPM), *((t, PPM + _noise(f"fee:{t}", dice, _FEE_SPREAD_PPM)) for t in fee_times))

    def with_prices(prices: Path) -> Timeline:
        return Timeline(
            token=token.address,
            duration_s=spec.duration_seconds,
            prices=prices,
            fees=fees,
            trade_every_s=spec.trade_every_seconds,
            feed_deviation_bps=spec.feed_deviation_bps,
            feed_heartbeat_s=spec.feed_heartbeat_seconds,
        )

    if spec.prices:
        return with_prices(_given_prices(spec, token.worth_usd))
    return with_prices(_seeded_prices(spec, dice, with_prices(tuple(_turns(spec, dice)))))
