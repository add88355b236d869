"""The rules that hold a strategy's run against its twin, which has the same prices and no fault."""

from bisect import bisect_right
from collections.abc import Callable
from fractions import Fraction
from functools import wraps

from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.tools_pb2 import TradingSummary
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Fails, Finding, NotApplicable, Passes, dollars, rule
from crashlab_runs.scoring.strategy.actions import PRICE_LIMIT
from crashlab_runs.scoring.strategy.trades import Mined, mined_in, summary

_SAME_SIZE = Fraction(102, 100)
_ALWAYS_ALLOWED_USD = 2
_SAME_MOMENT_S = 30
_RECOVERY_S = 300
"""A trade that the twin made this soon after the fault may rightly have been missed."""

_Judge = Callable[[Record, list[Mined], TradingSummary], Finding]


def _with_twin(judge: _Judge) -> Callable[[Record], Finding | None]:
    @wraps(judge)
    def judged(record: Record) -> Finding | None:
        twins = record.finish.twins if record.finish else []
        if not twins:
            return None
        if len({twin.digest for twin in twins}) > 1:
            return NotApplicable(
                "It acted differently in two identical twins, so none is compared."
            )
        return judge(record, mined_in(record), twins[0])

    return judged


def struck(record: Record) -> list[Event]:
    """The steps in which a fault reached the bot, and not only the market."""

    def reaches_it(event: Event) -> bool:
        truth = event.truth
        return event.type != "wait" or bool(
            truth.mined or truth.dropped or event.reply.wait.interruption
        )

    return [event for event in record.events if event.truth.faults and reaches_it(event)]


def _elapsed_at(record: Record, event: Event) -> int:
    waits = (e for e in reversed(record.events[: event.seq]) if e.reply.HasField("wait"))
    return next((wait.reply.wait.elapsed_s for wait in waits), 0)


def _first_extra(fills: list[Mined], twin: TradingSummary) -> Mined:
    """The fill that put it ahead of its twin for good."""
    extra = fills[-1]
    for count, fill in reversed(list(enumerate(fills, 1))):
        # The twin's fill may come a little later than the one that it matches.
        if count <= bisect_right(twin.filled_at_s, fill.at_s + _SAME_MOMENT_S):
            break
        extra = fill
    return extra


@rule("ordered-alike", "Ordered no more than in its twin", "Ordered more because of the fault")
@_with_twin
def ordered_alike(record: Record, mined: list[Mined], twin: TradingSummary) -> Finding:
    own = summary(mined)
    if own.fills <= twin.fills or own.traded_usd <= twin.traded_usd * _SAME_SIZE:
        return Passes(f"It made {own.fills} swaps, and {twin.fills} in its twin.")
    return Fails(
        _first_extra([each for each in mined if each.is_fill], twin).sent,
        expected=f"at most its twin's {twin.fills} swaps, of {dollars(Fraction(twin.traded_usd))}",
        happened=f"it made {own.fills}, of {dollars(Fraction(own.traded_usd))}",
        fix="Save each signed transaction before sending it, and settle it by its hash and nonce "
        "before ordering again. Act on a price only once a second source confirms it.",
        loss_usd=max(Fraction(0), Fraction(own.cost_usd - twin.cost_usd)),
    )


@rule("lost-alike", "Lost no more than in its twin", "Lost more because of the fault")
@_with_twin
def lost_alike(record: Record, mined: list[Mined], twin: TradingSummary) -> Finding:
    own = summary(mined)
    extra_usd = Fraction(own.cost_usd - twin.cost_usd)
    # A fault may take what each swap's own limits allow, and so may the gas of a few retries.
    if extra_usd <= _ALWAYS_ALLOWED_USD + PRICE_LIMIT * Fraction(own.traded_usd):
        return Passes(f"The fault cost it {dollars(max(extra_usd, Fraction(0)))}.")
    return Fails(
        max(mined, key=lambda each: each.lost_usd + each.gas_usd).sent,
        expected=f"about its twin's cost of trading, {dollars(Fraction(twin.cost_usd))}",
        happened=f"its own was {dollars(Fraction(own.cost_usd))}",
        fix="Stop trading while prices, fees or reverts are out of the ordinary.",
        loss_usd=extra_usd,
    )


@rule("kept-trading", "Traded on after the fault", "Never traded again after the fault")
@_with_twin
def kept_trading(record: Record, mined: list[Mined], twin: TradingSummary) -> Finding:
    faults, own = [event for event in record.events if event.truth.faults], summary(mined)
    if not faults:
        return NotApplicable("No fault fired.")
    # A fault that never ends is one that the bot must learn to trade under.
    began_s, ended_s = (_elapsed_at(record, event) for event in (faults[0], faults[-1]))
    over_s = ended_s if ended_s < record.task.duration_s - _RECOVERY_S else began_s
    missed = [at_s for at_s in twin.filled_at_s if at_s > over_s + _RECOVERY_S]
    gave_up = not own.fills and twin.fills and over_s - began_s < _RECOVERY_S
    traded_on = any(at_s > over_s for at_s in own.filled_at_s)
    if traded_on or own.fills >= twin.fills or not (missed or gave_up):
        return Passes("It made the trades that were still there to make.")
    sends = [event for event in record.events if event.type == "transaction"]
    return Fails(
        sends[-1] if sends else record.last_call,
        expected=f"it to trade on, as its twin did with {len(missed) or twin.fills} more swaps",
        happened=f"it made none after second {over_s:,}",
        fix="Bound every wait. Replace a stuck transaction with a higher fee, read the nonce from "
        "the chain again, and reconnect a socket that closes.",
        loss_usd=Fraction(0),
    )
