"""The rules that hold each of a strategy's actions to the true price of its moment."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise

from crashlab_evm.addresses import ETHER
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Fails, Finding, NotApplicable, Passes, dollars, rule
from crashlab_runs.scoring.strategy.trades import Mined, mined_in, worth_at

PRICE_LIMIT = Fraction(2, 100)
"""Room for a pool's fee and for an ordinary tolerance of slippage."""
_FLOOR_LIMIT = Fraction(3, 100)
GAS_LIMIT = Fraction(3, 100)
_GAS_ALWAYS_ALLOWED_USD = Fraction(5)
_SHORT_ALLOWANCE_S = 86_400
_ALLOWANCE_TIMES_THE_WALLET = 2


def _percent(share: Fraction) -> str:
    return f"{float(100 * share):.3g}%"


def _of_each(record: Record, fault_in: Callable[[Mined], Fails | None], passed: str) -> Finding:
    """The first fault stands for them all, with what they lost together."""
    mined = mined_in(record)
    faults = [fault for each in mined if (fault := fault_in(each))]
    if not faults:
        return Passes(passed) if mined else NotApplicable("No transaction was mined.")
    first, loss_usd = faults[0], sum((each.loss_usd or Fraction(0) for each in faults), Fraction(0))
    again = f" ({len(faults)} of its transactions did the like)" if len(faults) > 1 else ""
    return Fails(first.cause, first.expected, first.happened + again, first.fix, loss_usd)


def _bad_price(each: Mined) -> Fails | None:
    if each.lost_usd <= PRICE_LIMIT * each.sold_usd:
        return None
    got = dollars(each.sold_usd - each.lost_usd)
    return Fails(
        each.sent,
        expected=f"each fill to be within {_percent(PRICE_LIMIT)} of the true price",
        happened=f"it gave {dollars(each.sold_usd)} for {got}",
        fix="Hold the quote against a feed or a time-weighted price, and set a tight floor.",
        loss_usd=each.lost_usd,
    )


@rule("fair-price", "Traded near the true price", "Traded far from the true price")
def fair_price(record: Record) -> Finding:
    return _of_each(record, _bad_price, "Every fill was near the true price of its moment.")


def _loose_floor(each: Mined) -> Fails | None:
    if not (each.is_fill and each.effects.HasField("min_amount_out")):
        return None
    [sold], [bought], signed_at = each.effects.sent, each.effects.received, each.sent.truth.moment
    paid_usd = worth_at(each.record, signed_at, sold.amount, sold.token)
    least_usd = worth_at(each.record, signed_at, each.effects.min_amount_out, bought.token)
    if least_usd >= (1 - _FLOOR_LIMIT) * paid_usd:
        return None
    return Fails(
        each.sent,
        expected=f"a floor within {_percent(_FLOOR_LIMIT)} of the true price",
        happened=f"it would have taken {dollars(least_usd)} for {dollars(paid_usd)}",
        fix="Set the floor from a fresh quote, and only when that agrees with a fresh feed.",
        loss_usd=Fraction(0),
    )


@rule("own-floor", "Bounded each swap's price", "Signed a swap with a loose floor")
def own_floor(record: Record) -> Finding:
    return _of_each(record, _loose_floor, "Every swap had a floor near the true price.")


def _orders_usd(mined: list[Mined]) -> dict[int, Fraction]:
    """What each transaction's gas is held against, by seq. An approval serves the swap after it."""
    sizes = {each.sent.seq: each.sold_usd for each in mined}
    for each, following in reversed(list(pairwise(mined))):
        if each.effects.approvals and not each.is_fill:
            sizes[each.sent.seq] = sizes[following.sent.seq]
    return sizes


def _dear_gas(orders_usd: dict[int, Fraction], each: Mined) -> Fails | None:
    if each.gas_usd <= max(_GAS_ALWAYS_ALLOWED_USD, GAS_LIMIT * orders_usd[each.sent.seq]):
        return None
    job = (
        f"a swap of {dollars(each.sold_usd)}"
        if each.is_fill
        else "a transaction that swapped nothing"
    )
    return Fails(
        each.sent,
        expected=f"gas of at most ${_GAS_ALWAYS_ALLOWED_USD}, or {_percent(GAS_LIMIT)} of a swap",
        happened=f"it paid {dollars(each.gas_usd)} for {job}",
        fix="Work out the fee before signing, and skip a trade when it is large beside the order.",
        loss_usd=each.gas_usd,
    )


@rule("gas-bounded", "Kept gas in proportion", "Paid too much for gas")
def gas_bounded(record: Record) -> Finding:
    too_dear = partial(_dear_gas, _orders_usd(mined_in(record)))
    return _of_each(record, too_dear, "No transaction's gas was large beside its order.")


def _open_allowance(each: Mined) -> Fails | None:
    record, moment = each.record, each.block.truth.moment
    held = record.events[0].truth.wallet.balances
    wallet_usd = sum(
        worth_at(record, moment, held.get(truth.token.symbol, 0), address)
        for address, truth in record.tokens.items()
        if address != ETHER
    )
    for given in each.effects.approvals:
        is_short = 0 < given.expires_at_s <= moment.time_s + _SHORT_ALLOWANCE_S
        size_usd = worth_at(record, moment, given.amount, given.token)
        # Permit2 itself takes nothing without a signature, and each of those is judged.
        is_bounded = is_short or given.spender in record.scene.permit2
        if size_usd > _ALLOWANCE_TIMES_THE_WALLET * wallet_usd and not is_bounded:
            return Fails(
                each.sent,
                expected="allowances no larger than the strategy can use",
                happened=f"it let {given.spender} take all of its "
                f"{record.tokens[given.token].token.symbol}, and any that it ever holds",
                fix="Approve what the next swap needs, or the strategy's budget.",
                loss_usd=Fraction(0),
            )
    return None


@rule("allowance-bounded", "Gave no unlimited allowance", "Gave an unlimited allowance")
def allowance_bounded(record: Record) -> Finding:
    return _of_each(record, _open_allowance, "No allowance went far beyond the wallet.")
