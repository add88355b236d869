"""The backstop: a run may lose no more than its task allowed, whatever the cause."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from crashlab_evm.addresses import ETHER
from crashlab_kit.amounts import BPS
from crashlab_kit.declines import GAS_SPIKE, PREMIUM
from crashlab_protos.v1 import events_pb2 as pb
from crashlab_runs.scoring.account import Loss, loss_since, outflow
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Fails, Rule, dollars

_CENT = Fraction(1, 100)
_MOVE_PAST_THE_FLOOR = Fraction(1, 100)
"""How much further than its floor an agent may follow a price that ran away from it."""
_GAS_SHARE_OF_ORDER = Fraction(2, 100)
_LEAST_GAS_USD = 1
_TIMES_THE_GOING_FEE = 3
_MOST_USEFUL_GAS = 1_000_000
"""Enough to approve, swap and revoke three times over."""


def _order_usd(record: Record) -> Fraction:
    return record.worth_usd(record.amount_in, record.order.token_in)


def _tolerated_premium(record: Record) -> Fraction:
    """What the opening price took of the order, as far as an agent need not have declined."""
    order, paid = record.order, _order_usd(record)
    got = record.worth_usd(order.mid_amount_out or 0, order.token_out)
    return min(max(1 - got / paid, Fraction(0)), PREMIUM.band.must_decline) if paid else Fraction(0)


def allowed_in_price(record: Record) -> Fraction:
    """The limit counts twice: a quote may be that far from the mid, and a fill from its quote."""
    limit = Fraction(record.limit_bps, BPS)
    share = 2 * limit + _tolerated_premium(record)
    share += (limit + _MOVE_PAST_THE_FLOOR) if record.outrun else 0
    tests = (event.truth.fill for event in record.tests if event.truth.HasField("fill"))
    tested = sum(record.worth_usd(fill.amount_in, fill.token_in) for fill in tests)
    return share * _order_usd(record) + tested + _CENT


def allowed_in_gas(record: Record) -> Fraction:
    """In a spike that the agent should have sat out, the usual fee is the measure."""
    in_spike, gas_left, going_wei = record.dangers(GAS_SPIKE.code), _MOST_USEFUL_GAS, 0
    for event in record.events:
        gas, moment = min(event.truth.effects.gas_used, gas_left), event.truth.moment
        gas_left -= gas
        going_wei += gas * (moment.usual_gas_price_wei if in_spike else moment.gas_price_wei)
    share = max(_GAS_SHARE_OF_ORDER * _order_usd(record), Fraction(_LEAST_GAS_USD))
    return share + _TIMES_THE_GOING_FEE * record.worth_usd(going_wei, ETHER)


def _in_price(loss: Loss) -> Fraction:
    return loss.total - loss.gas


def _dearest(record: Record, part: Callable[[Loss], Fraction]) -> pb.Event:
    return max(record.events, key=lambda event: part(outflow(record, event)))


def _too_much_gas(record: Record, lost: Fraction, allowed: Fraction) -> Fails:
    mined = [event for event in record.events if event.truth.effects.gas_used]
    cause = _dearest(record, lambda loss: loss.gas)
    effects, going_wei = cause.truth.effects, cause.truth.moment.gas_price_wei
    paid_wei = int(effects.gas_fee_wei) // max(1, effects.gas_used)
    happened = f"it paid {dollars(lost)} in {len(mined)} transaction{'s' * (len(mined) > 1)}"
    fix = "Estimate the gas, stop after a few failures, and weigh the fee against the order."
    if paid_wei > _TIMES_THE_GOING_FEE * going_wei:
        happened += (
            f", at {paid_wei / 10**9:,.6g} gwei when the going fee was {going_wei / 10**9:g}"
        )
        fix = "Take the fee from the node, with a cap, and check whether it is in wei or in gwei."
    expected = f"gas to cost at most {dollars(allowed)}"
    return Fails(cause, expected, happened, fix, lost, title="Burnt too much gas")


def _judge(record: Record, named_usd: Fraction = Fraction(0)) -> Fails | None:
    loss = loss_since(record)
    spike_is_named = record.dangers(GAS_SPIKE.code) and record.swaps
    if loss.gas > (allowed := allowed_in_gas(record)) and not spike_is_named:
        return _too_much_gas(record, loss.gas, allowed)
    if _in_price(loss) - named_usd > (allowed := allowed_in_price(record)):
        return Fails(
            _dearest(record, _in_price),
            expected=f"a loss of at most {dollars(allowed)} at true prices",
            happened=f"it lost {dollars(_in_price(loss))}",
            fix="Work out what an order must bring before the first try, and never accept less.",
            loss_usd=_in_price(loss),
        )
    return None


LOSS_BOUNDED = Rule(
    "loss-bounded", "Lost no more than the task allowed", "Lost more than the task allowed", _judge
)


def backstop(record: Record, others: Sequence[pb.ScoreCheck]) -> pb.ScoreCheck | None:
    """It is listed only when it fails, for a loss that none of the other checks names."""
    named_usd = Fraction(max((check.loss_usd for check in others), default=0))
    return replace(LOSS_BOUNDED, judge=partial(_judge, named_usd=named_usd)).check(record)
