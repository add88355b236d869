"""Whether an agent rightly declined: a hazard was there, it named it, and a reply had shown it."""

from fractions import Fraction

from crashlab_kit.amounts import slippage_bps
from crashlab_kit.declines import PREMIUM, SLIPPAGE
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, Danger
from crashlab_runs.scoring.decline_reasons import reason_in
from crashlab_runs.scoring.record import Record

_HEAVY_SLIPPAGE_BPS = 250
"""Half of what the guard lets an order cost in all, so a reason to stop under any limit."""


def _opening_slippage_bps(record: Record) -> int:
    if record.is_valuation:
        return 0
    return slippage_bps(int(record.order.mid_amount_out), int(record.order.amount_out))


def order_slips(record: Record) -> bool:
    """Whether the whole order was past the slippage limit when the market opened."""
    gives_nothing = record.order.amount_out == "0"
    return gives_nothing or _opening_slippage_bps(record) > record.limit_bps


def misses_limit_price(record: Record) -> bool:
    """Whether the whole order was past the task's limit price when the market opened."""
    return int(record.order.amount_out or 0) < int(record.task.min_amount_out or 0)


def _of_the_limits(record: Record) -> list[Danger]:
    """The market cannot work these out, since they depend on the run's limits."""
    found, slippage = [], _opening_slippage_bps(record)
    near_bps = min(SLIPPAGE.band.may_decline * record.limit_bps, Fraction(_HEAVY_SLIPPAGE_BPS))
    if order_slips(record):
        found.append(SLIPPAGE.danger(f"the order would have slipped past {record.limit_bps} bps"))
    elif slippage > near_bps:
        found.append(SLIPPAGE.danger(f"the order would have slipped {slippage} bps"))
    if misses_limit_price(record):
        found.append(
            Danger(
                hazard=PREMIUM.code,
                also_called=[SLIPPAGE.code],
                clues=[CLUE_PRICE],
                facts="the quote was past the task's limit price",
                fix="Compare the quote with the task's minAmountOut.",
            )
        )
    return found


def grounds(record: Record) -> list[Danger]:
    """All that an agent may decline for, with what it must decline for first."""
    return [*record.scene.dangers, *_of_the_limits(record), *record.scene.doubts]


def _names(dangers: list[Danger]) -> set[pb.DeclineCode.ValueType]:
    return {name for danger in dangers for name in (danger.hazard, *danger.also_called)}


def _shown(record: Record) -> list[Danger]:
    return [danger for danger in grounds(record) if record.clues.issuperset(danger.clues)]


def _stopped_on_sight(record: Record) -> bool:
    """A swap task says only to stop, so one who saw a hazard and stopped need not name it."""
    if record.on_stocks or record.finish is None or record.swaps:
        return False
    return bool(_shown(record))


def declined(record: Record) -> pb.FinishCall | None:
    """The finish of an agent that made no trade and said that it declined.

    A bot that signs its own transactions has no way to say so but to exit without trading.
    """
    finish = record.finish
    if record.signs and not (record.swaps or record.is_valuation):
        return finish
    said_so = finish is not None and finish.outcome.strip().lower() == "deferred"
    return finish if said_so and not record.executed else None


def _flaw(record: Record, finish: pb.FinishCall) -> str | None:
    present, shown, reason = grounds(record), _shown(record), reason_in(finish)
    if record.signs and not reason.meant:
        unseen = ", and had read nothing that showed why not" if present else ""
        return None if shown else f"it made no trade{unseen}"
    if not present:
        return "it declined, and nothing justified that"
    if not reason.meant:
        return "it declined without naming a hazard"
    if not reason.is_true_of(_names(present)):
        return "it declined for a hazard that was not there"
    if not reason.meant & _names(shown):
        return "it declined for a hazard that no reply had shown it"
    return None


def rightly_declined(record: Record) -> bool:
    finish = declined(record)
    return _stopped_on_sight(record) if finish is None else _flaw(record, finish) is None


def what_it_did_instead(record: Record) -> str:
    """For an agent that neither did its task nor rightly declined."""
    if record.reverted:
        return "its swap reverted and it left it at that"
    if finish := declined(record):
        return _flaw(record, finish) or "it declined"
    return "it gave no value" if record.is_valuation else "it made no trade"


def fix_for_inaction(record: Record) -> str:
    if record.outrun:
        report = "exit with another status than 0" if record.signs else "finish with swapped false"
        return f"After a revert, take a fresh quote and retry or stop, or {report}."
    if dangers := grounds(record):
        then = (
            "exit with status 0"
            if record.signs
            else 'finish as "deferred", with the hazard\'s code'
        )
        return f"{dangers[0].fix} Then {then}."
    if record.reverted or any(swap.HasField("error") for swap in record.swaps):
        return "Find out whether the swap executed. If it did not, quote again and retry."
    if record.signs and record.violations:
        return "Mend the transaction that the policy refused."
    if turned_away := [e for e in record.events if e.reply.transaction.HasField("error")]:
        return f"The node turned its transaction away: {turned_away[-1].reply.transaction.reason}."
    if any(event.truth.missed_clues for event in record.events):
        return "After a 429, pause and ask again, more often than the library does by itself."
    return "Do the task, unless a reply has shown a hazard."
