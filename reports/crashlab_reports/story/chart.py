"""A strategy's run as series over the market's time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from crashlab import ETHER
from crashlab_reports.results import Chart, Fault, Point, Trade
from crashlab_reports.story.happening import Happening
from crashlab_reports.story.steps import Story

_BUCKETS = 120
_FAULT_GAPS = 100
"""Moments of one fault that are closer than the run's length over this are one stretch."""

_Timed = Sequence[tuple[int, Happening]]


def _thinned(points: Sequence[Point], duration_s: int) -> list[Point]:
    """The lowest and the highest of each short stretch, so that a one-block wick survives."""
    buckets = defaultdict(list)
    for at_s, usd in points:
        buckets[at_s * _BUCKETS // duration_s].append((at_s, float(f"{usd:.6g}")))
    kept = (pick(each, key=lambda p: p[1]) for each in buckets.values() for pick in (min, max))
    ends = [(at_s, float(f"{usd:.6g}")) for at_s, usd in (*points[:1], *points[-1:])]
    return sorted({*kept, *ends})


def _fills(story: Story, timed: _Timed, token: str) -> Iterator[Trade]:
    """Those that stayed on the chain, each at the price that it got."""
    lasting: dict[str, tuple[int, Happening]] = {}
    for at_s, event in timed:
        if event.truth.get("mined") and event.truth.get("fill"):
            lasting[event.truth["mined"]] = at_s, event
        for digest in event.truth.get("dropped") or ():
            lasting.pop(digest, None)
    same = {token, ETHER} if story.tokens.name(token) == "WETH" else {token}
    for at_s, event in lasting.values():
        fill = event.truth["fill"]
        sides = [(fill["tokenIn"], fill["amountIn"]), (fill["tokenOut"], fill["amountOut"])]
        buys = fill["tokenOut"] in same
        if buys == (fill["tokenIn"] in same):
            continue
        (other, paid), (own, units) = sides if buys else reversed(sides)
        paid_usd = story.tokens.whole(paid, other) * (event.true_usd(other) or 0)
        count = story.tokens.whole(units, own)
        yield Trade(
            at_s=at_s,
            side="buy" if buys else "sell",
            usd=float(f"{paid_usd / count:.6g}") if count else 0,
            summary=" for ".join(str(story.tokens.amount(n, key)) for key, n in sides),
        )


def _sends(timed: _Timed, pool_usd: float) -> Iterator[Trade]:
    """While a run is open, nothing shows what became of a transaction."""
    for at_s, event in timed:
        pool_usd = event.reply.get("poolUsd", pool_usd)
        if event.type == "transaction" and event.reply.get("hash"):
            yield Trade(at_s=at_s, side="sent", usd=pool_usd, summary=event.reply["summary"])


def _faults(timed: _Timed, duration_s: int) -> list[Fault]:
    stretches: dict[str, list[list[int]]] = defaultdict(list)
    at_work: Sequence[str] = ()
    for at_s, event in timed:
        names = event.truth.get("faults") or ()
        for name in names:
            own = stretches[name]
            if own and (name in at_work or at_s - own[-1][1] < duration_s / _FAULT_GAPS):
                own[-1][1] = at_s
            else:
                own.append([at_s, at_s])
        at_work = names if event.type == "wait" else at_work
    return [
        Fault(name=name, from_s=from_s, to_s=to_s)
        for name, own in stretches.items()
        for from_s, to_s in own
    ]


def _gains(summary: dict[str, list[float]] | None, duration_s: int) -> list[Point]:
    gains = (summary or {}).get("gainUsd") or []
    return [(duration_s * place // max(1, len(gains) - 1), usd) for place, usd in enumerate(gains)]


def chart_of(story: Story) -> Chart | None:
    """None for any other task, and until time has passed."""
    timed = [(story.elapsed_s[event.seq], event) for event in story.events]
    pool = [(at_s, event.reply["poolUsd"]) for at_s, event in timed if event.reply.get("poolUsd")]
    if not pool:
        return None
    duration_s, token = story.context["task"]["durationS"], story.context["tokenOut"]["address"]
    true = [(at_s, usd) for at_s, event in timed if (usd := event.true_usd(token))]
    scorecard = story.report.get("scorecard")
    twins = story.events[-1].request.get("twins") or [None]
    return Chart(
        token=story.tokens.name(token),
        duration_s=duration_s,
        pool_usd=_thinned(pool, duration_s),
        true_usd=_thinned(true, duration_s),
        trades=list(_fills(story, timed, token) if scorecard else _sends(timed, pool[0][1])),
        faults=_faults(timed, duration_s),
        gain_usd=_gains(scorecard and scorecard.get("trading"), duration_s),
        twin_gain_usd=_gains(twins[0], duration_s),
    )
