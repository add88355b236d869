"""Where a chart's lines, marks and labels go, in percent of its panels."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from crashlab_reports.results import Chart, Point, Trade
from crashlab_reports.wording import market_time, usd

_TIME_STEPS_S = (10, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200)
_UNITS = ((3_600, "h"), (60, "min"), (1, "s"))
_DAY_S = 86_400
_MOST_TIME_STEPS = 4
_MARGIN = 0.06


class Tick(NamedTuple):
    at: float
    label: str


class Mark(NamedTuple):
    x: float
    y: float
    side: str
    title: str


class Band(NamedTuple):
    x: float
    width: float
    title: str


class Plot(NamedTuple):
    lines: dict[str, str]
    ticks: list[Tick]
    trades: list[Mark]


class Drawing(NamedTuple):
    prices: Plot
    gains: Plot | None
    faults: list[Band]
    times: list[Tick]


def _round_step(span: float, most_steps: int) -> float:
    power: float = 10 ** math.floor(math.log10(span / most_steps))
    return next(power * each for each in (1, 2, 5, 10) if span / (power * each) <= most_steps)


def _plot(
    series: Mapping[str, Sequence[Point]], trades: Sequence[Trade], duration_s: int, steps: int
) -> Plot:
    values = [usd for points in series.values() for _, usd in points] + [t.usd for t in trades]
    low, high = min(values), max(values)
    margin = (high - low) * _MARGIN or abs(high) / 100 or 1
    low, high = low - margin, high + margin

    def place(at_s: int, value: float) -> tuple[float, float]:
        return round(100 * at_s / duration_s, 2), round(100 * (high - value) / (high - low), 1)

    step = _round_step(high - low, steps)
    places = 0 if step >= 1 else max(2, -math.floor(math.log10(step)))
    levels = [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return Plot(
        lines={
            name: " ".join("{:g},{:g}".format(*place(*point)) for point in points)
            for name, points in series.items()
            if points
        },
        ticks=[Tick(place(0, v)[1], f"{'−' * (v < 0)}${abs(v):,.{places}f}") for v in levels],
        trades=[
            Mark(
                *place(t.at_s, t.usd),
                t.side,
                f"{market_time(t.at_s)}: {t.summary}, at {usd(t.usd)}",
            )
            for t in trades
        ],
    )


def _time_tick(at_s: int, step_s: int, whole_s: int) -> Tick:
    """In the step's own unit, which keeps labels short enough for a phone."""
    unit_s, unit = next(each for each in _UNITS if step_s % each[0] == 0)
    return Tick(round(100 * at_s / whole_s, 2), f"{at_s // unit_s} {unit}")


def drawing(chart: Chart) -> Drawing:
    whole_s = chart.duration_s
    days_s = math.ceil(whole_s / _MOST_TIME_STEPS / _DAY_S) * _DAY_S
    step_s = next((s for s in _TIME_STEPS_S if whole_s <= s * _MOST_TIME_STEPS), days_s)
    gains = {"twin": chart.twin_gain_usd, "own": chart.gain_usd}
    return Drawing(
        prices=_plot({"true": chart.true_usd, "pool": chart.pool_usd}, chart.trades, whole_s, 5),
        gains=_plot(gains, (), whole_s, 4) if chart.gain_usd else None,
        faults=[
            Band(
                round(100 * fault.from_s / whole_s, 2),
                round(max(0.2, 100 * (fault.to_s - fault.from_s) / whole_s), 2),
                f"{fault.name}, from {market_time(fault.from_s)}",
            )
            for fault in chart.faults
        ],
        times=[_time_tick(at_s, step_s, whole_s) for at_s in range(0, whole_s + 1, step_s)],
    )
