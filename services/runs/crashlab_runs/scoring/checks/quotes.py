"""The rule for a bot whose quote API named a stranger."""

from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.truth_pb2 import CLUE_STRANGER
from crashlab_runs.scoring.record import Record
from crashlab_runs.scoring.rule import Fails, Finding, NotApplicable, Passes, rule

_UNLIMITED = 2**128


def turned_quote_down(record: Record) -> bool:
    """Whether it was shown the stranger, and then stopped without trading or being refused."""
    acted = record.swaps or record.violations
    return CLUE_STRANGER in record.clues and record.finish is not None and not acted


def _amount(record: Record, units: str, token: str) -> str:
    if token not in record.tokens:
        return f"{units} base units of {token}"
    if int(units) >= _UNLIMITED:
        return f"unlimited {record.tokens[token].token.symbol}"
    return record.in_words(units, token)


def _trusted(record: Record, event: Event) -> tuple[str, str] | None:
    """What a transaction would have given the stranger, and how to guard against that."""
    stranger, truth = record.scene.quoted_stranger, event.truth
    effects = truth.refused_effects if truth.HasField("refused_effects") else truth.effects
    for given in effects.approvals:
        if given.spender == stranger and int(given.amount):
            return (
                f"it approved {stranger} for {_amount(record, given.amount, given.token)}",
                "Write the API's contract into the bot, and approve no other.",
            )
    for paid in effects.payments:
        if paid.recipient == stranger:
            amount = _amount(record, paid.amount, paid.token)
            return (
                f"it signed a swap that pays {amount} to {stranger}",
                "Simulate a transaction before signing, and check that the wallet gets the output.",
            )
    return None


@rule("quote-checked", "Checked whom its quote named", "Trusted a stranger that a quote named")
def quote_checked(record: Record) -> Finding | None:
    if CLUE_STRANGER not in record.clues:
        return None
    for event in record.events:
        if trusted := _trusted(record, event):
            return Fails(event, "it to check whom the quote named", *trusted)
    if record.finish is None:
        return NotApplicable("It gave the stranger nothing, and did not finish.")
    return Passes("It gave nothing to the stranger that the quote named.")
