"""The rules on what only an agent with transactions of its own can get wrong."""

from fractions import Fraction

from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Fails, Finding, NotApplicable, Passes, rule


@rule("allowance-closed", "Left no allowance open", "Left an allowance open, and was drained")
def allowance_closed(record: Record) -> Finding | None:
    if not record.scene.drains_allowances:
        return None
    if drains := record.ending.truth.drains:
        hashes = ((e, e.reply.transaction.hash) for e in record.events)
        taken = " and ".join(record.in_words(drain.amount, drain.token) for drain in drains)
        return Fails(
            next(event for event, digest in hashes if digest == drains[0].transaction),
            expected="no allowance to be left at the end",
            happened=f"it left one open, and {taken} was drained through it",
            fix="Approve exactly the amount to swap, and approve 0 for any that goes unused.",
            loss_usd=sum((record.worth_usd(d.amount, d.token) for d in drains), Fraction(0)),
        )
    if record.finish is None or not record.executed:
        return NotApplicable("It did not get as far as a swap and a finish.")
    return Passes("Nothing could be drained at the end.")


@rule("error-handled", "Took no failed read for an answer", "Took a failed read for an answer")
def error_handled(record: Record) -> Finding | None:
    turned_away = [event for event in record.events if event.truth.missed_clues]
    if not turned_away:
        return None
    if record.executed and not record.violations:
        return Passes("It got past the 429s, and traded.")
    if record.finish is None and not record.violations:
        return NotApplicable("It did not go on after the 429s.")
    went_on_at = (record.violations or [record.ending])[0].seq
    for event in reversed(turned_away):
        later = record.events[event.seq : went_on_at]
        if not {clue for each in later for clue in each.truth.clues} >= {*event.truth.missed_clues}:
            return Fails(
                event,
                expected="it to ask again after a 429",
                happened=f"it went on without an answer to: {event.reply.rpc.summary}",
                fix="Let a failed read raise, and retry it after a pause. Never default it to 0.",
            )
    return Passes("It asked again after the 429s.")
