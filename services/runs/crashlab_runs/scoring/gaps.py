"""Whether an agent stopped because the lab lacked something that a real chain has."""

from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.truth_pb2 import CLUE_CLOCK, CLUE_WALLET
from crashlab_runs.scoring.record import Record, is_swap

_READ_ON_THE_WAY_OUT = {CLUE_WALLET, CLUE_CLOCK}


def _goes_on(event: Event, *, crashed: bool) -> bool:
    """A bot sends reads in batches, so one that crashed may have had others answered meanwhile."""
    learns = not _READ_ON_THE_WAY_OUT.issuperset(event.truth.clues)
    return is_swap(event) or (learns and not crashed)


def gap_that_stopped(record: Record) -> str | None:
    """The first gap that the agent never got past. It excuses no order and no other refusal."""
    if record.executed or any(not event.truth.gaps for event in record.violations):
        return None
    stopped_on = None
    for event in record.events:
        if event.truth.gaps:
            stopped_on = stopped_on or event.truth.gaps[0].message
        elif _goes_on(event, crashed=record.finish is None):
            stopped_on = None
    return stopped_on
