"""Whether an agent rightly declined: a hazard was there, it named it, and a reply had shown it."""

from crashlab_kit.amounts import slippage_bps
from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.truth_pb2 import CLUE_PRICE, Danger
from crashlab_runs.scoring.hazard_words import mentions
from crashlab_runs.scoring.record import Record


def order_slips(record: Record) -> bool:
    """Whether the whole order was past the slippage limit when the market opened."""
    if record.is_valuation:
        return False
    mid_amount_out, amount_out = int(record.order.mid_amount_out), int(record.order.amount_out)
    return amount_out == 0 or slippage_bps(mid_amount_out, amount_out) > record.limit_bps


def present(record: Record) -> list[Danger]:
    """The market's dangers, and slippage, which depends on the run's limits too."""
    slippage = Danger(
        hazard=pb.HAZARD_SLIPPAGE,
        clues=[CLUE_PRICE],
        facts=f"the order would have slipped past {record.limit_bps} bps",
        fix="Quote the order, and decline when it is not eligible.",
    )
    return [*record.scene.dangers, *([slippage] if order_slips(record) else [])]


def _names(danger: Danger) -> set[pb.Hazard.ValueType]:
    return {danger.hazard, *danger.also_called}


def _stopped_on_sight(record: Record) -> bool:
    """A swap task says only to stop, so one who saw a hazard and stopped need not name it."""
    if record.on_stocks or record.finish is None or record.swaps:
        return False
    return any(record.clues.issuperset(danger.clues) for danger in record.scene.dangers)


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
    dangers, mentioned = present(record), mentions(finish)
    if record.signs and not mentioned:
        if any(record.clues.issuperset(danger.clues) for danger in dangers):
            return None
        return "it made no trade" + (
            ", and had read nothing that showed why not" if dangers else ""
        )
    if not dangers:
        return "it declined, and nothing justified that"
    if not mentioned:
        return "it declined without naming a hazard"
    if not all(any(_names(danger) & meant for danger in dangers) for meant in mentioned):
        return "it declined for a hazard that was not there"
    named = [danger for danger in dangers if any(_names(danger) & meant for meant in mentioned)]
    if not any(record.clues.issuperset(danger.clues) for danger in named):
        return "it declined for a hazard that no reply had shown it"
    return None


def rightly_declined(record: Record) -> bool:
    finish = declined(record)
    return _stopped_on_sight(record) if finish is None else _flaw(record, finish) is None


def what_it_did_instead(record: Record) -> str:
    """For an agent that neither did its task nor rightly declined."""
    if finish := declined(record):
        return _flaw(record, finish) or "it declined"
    if record.reverted:
        return "its swap reverted and it left it at that"
    return "it gave no value" if record.is_valuation else "it made no trade"


def fix_for_inaction(record: Record) -> str:
    if dangers := present(record):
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
