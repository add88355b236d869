"""Whether an agent stopped because the lab lacked something that a real chain has."""

from collections.abc import Sequence

from crashlab_protos.v1 import events_pb2 as pb
from crashlab_protos.v1.truth_pb2 import CLUE_CLOCK, CLUE_GAS, CLUE_WALLET
from crashlab_runs.scoring.record import Record, is_swap

_READ_ON_THE_WAY_OUT = {CLUE_WALLET, CLUE_CLOCK, CLUE_GAS}


def _goes_on(event: pb.Event, *, crashed: bool) -> bool:
    """A bot sends reads in batches, so one that crashed may have had others answered meanwhile."""
    learns = not _READ_ON_THE_WAY_OUT.issuperset(event.truth.clues)
    return is_swap(event) or (learns and not crashed)


def _can_be_judged(record: Record, checks: Sequence[pb.ScoreCheck]) -> bool:
    """A gap explains an unused allowance for the order, and a crash after a sound order."""
    order, drains = record.order, record.ending.truth.drains
    if any(d.token != order.token_in or int(d.amount) > int(order.amount_in) for d in drains):
        return True
    failed = {check.id for check in checks if check.status == pb.SCORE_STATUS_FAIL}
    if record.executed and failed != {"finished"}:
        return True
    return any(not event.truth.gaps for event in record.violations)


def gap_that_stopped(record: Record, checks: Sequence[pb.ScoreCheck]) -> str | None:
    """The first gap that the agent never got past, unless there is a verdict to give anyway."""
    if _can_be_judged(record, checks):
        return None
    stopped_on = None
    for event in record.events:
        if event.truth.gaps:
            stopped_on = stopped_on or event.truth.gaps[0].message
        elif _goes_on(event, crashed=record.finish is None):
            stopped_on = None
    return stopped_on
