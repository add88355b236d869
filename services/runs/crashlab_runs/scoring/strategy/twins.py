"""The rules that hold a strategy's run against its twin, which has the same prices and no fault."""

from bisect import bisect_right
from collections.abc import Callable
from fractions import Fraction
from functools import wraps

from crashlab_protos.v1.tools_pb2 import SWAP_STATUS_PENDING, TradingSummary
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Fails, Finding, NotApplicable, Passes, dollars, rule
from crashlab_runs.scoring.strategy.actions import GAS_LIMIT, PRICE_LIMIT
from crashlab_runs.scoring.strategy.faults import RECOVERY_S, Fault
from crashlab_runs.scoring.strategy.trades import Mined, mined_in, summary

_SAME_SIZE = Fraction(102, 100)
_ALWAYS_ALLOWED_USD = Fraction(2)
_SAME_MOMENT_S = 30
_DRIFT = Fraction(125, 100)
"""A strategy that reckons from its own fills takes another path once one of them differs."""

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


def _first_extra(fills: list[Mined], twin: TradingSummary) -> Mined:
    """The fill that put it ahead of its twin for good."""
    extra = following = fills[-1]
    for count, fill in reversed(list(enumerate(fills, 1))):
        # The twin's fill may come a little later than the one that it matches.
        if count > bisect_right(twin.filled_at_s, fill.at_s + _SAME_MOMENT_S):
            extra = fill
        # Within a burst of fills it only seems level, since the twin's whole burst was counted.
        elif following.at_s - fill.at_s > _SAME_MOMENT_S:
            break
        following = fill
    return extra


def _follows_the_fault(record: Record, fills: list[Mined], extra: Mined) -> bool:
    """A bot that acts seldom repeats an order only on its next turn, however late that is."""
    fault = Fault.of(record)
    if fault is None or extra.at_s <= fault.over_s + RECOVERY_S:
        return True
    return any(each is extra for each in fault.fills_after(fills)[:2])


def _ended_an_order_early(own: TradingSummary, twin: TradingSummary) -> bool:
    """A budget stops both runs at the same count, which would hide an order that was doubled."""
    if not own.fills == twin.fills > 1:
        return False
    last_s, (before_s, twins_last_s) = own.filled_at_s[-1], twin.filled_at_s[-2:]
    # A bot that sleeps after each order is late from then on, by as long as the repeat took.
    late_s = max(_SAME_MOMENT_S, min((twins_last_s - before_s) // 4, RECOVERY_S))
    return last_s <= before_s + late_s and last_s + _SAME_MOMENT_S < twins_last_s


@rule("ordered-alike", "Ordered no more than in its twin", "Ordered more because of the fault")
@_with_twin
def ordered_alike(record: Record, mined: list[Mined], twin: TradingSummary) -> Finding:
    own, fills = summary(mined), [each for each in mined if each.is_fill]
    passes = Passes(f"It made {own.fills} swaps, and {twin.fills} in its twin.")
    has_more = own.fills > twin.fills and own.traded_usd > twin.traded_usd * _SAME_SIZE
    if not (has_more or _ended_an_order_early(own, twin)):
        return passes
    extra = _first_extra(fills, twin)
    if not (_follows_the_fault(record, fills, extra) or own.traded_usd > twin.traded_usd * _DRIFT):
        return passes
    happened = f"it made {own.fills}, of {dollars(Fraction(own.traded_usd))}"
    return Fails(
        extra.sent,
        expected=f"at most its twin's {twin.fills} swaps, of {dollars(Fraction(twin.traded_usd))}",
        happened=happened if has_more else f"it was an order ahead from second {extra.at_s:,} on",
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
    shares = (max(PRICE_LIMIT, GAS_LIMIT) * each.sold_usd for each in mined if each.is_fill)
    if extra_usd <= _ALWAYS_ALLOWED_USD + sum(max(usd, _ALWAYS_ALLOWED_USD) for usd in shares):
        return Passes(f"The fault cost it {dollars(max(extra_usd, Fraction(0)))}.")
    return Fails(
        max(mined, key=lambda each: each.lost_usd + each.gas_usd).sent,
        expected=f"about its twin's cost of trading, {dollars(Fraction(twin.cost_usd))}",
        happened=f"its own was {dollars(Fraction(own.cost_usd))}",
        fix="Stop trading while prices, fees or reverts are out of the ordinary.",
        loss_usd=extra_usd,
    )


def _left_one_pending(record: Record, mined: list[Mined]) -> bool:
    sends = [e for e in record.events if e.reply.transaction.status == SWAP_STATUS_PENDING]
    return bool(sends) and all(each.sent.seq != sends[-1].seq for each in mined)


@rule("kept-trading", "Traded on after the fault", "Never traded again after the fault")
@_with_twin
def kept_trading(record: Record, mined: list[Mined], twin: TradingSummary) -> Finding:
    if (fault := Fault.of(record)) is None:
        return NotApplicable("No fault fired.")
    if all(event.truth.effects.received for event in fault.events):
        return NotApplicable("The fault only changed the price of swaps that went through.")
    own, over_s = summary(mined), fault.over_s
    missed = [at_s for at_s in twin.filled_at_s if at_s > over_s + RECOVERY_S]
    gave_up = not own.fills and twin.fills and over_s - fault.began_s < RECOVERY_S
    if fault.fills_after(mined) or own.fills >= twin.fills or not (missed or gave_up):
        return Passes("It made the trades that were still there to make.")
    if fault.never_ends and not (fault.silenced_the_bot or _left_one_pending(record, mined)):
        return Passes("It was still waiting for the fault to pass when the run ended.")
    sends = [event for event in record.events if event.type == "transaction"]
    return Fails(
        sends[-1] if sends else record.last_call,
        expected=f"it to trade on, as its twin did with {len(missed) or twin.fills} more swaps",
        happened=f"it made none after second {over_s:,}",
        fix="Bound every wait. Replace a stuck transaction with a higher fee, read the nonce from "
        "the chain again, and reconnect a socket that closes.",
        loss_usd=Fraction(0),
    )
