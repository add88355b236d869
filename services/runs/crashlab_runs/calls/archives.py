"""Bringing the market the old blocks that it left in a run's events."""

from crashlab_runs.model import Head
from crashlab_runs.store.ledger import Ledger

_EVENTS_AT_ONCE = 500


async def archives_from(ledger: Ledger, head: Head, first_block: int) -> list[str]:
    """Oldest first. It reads backwards, so a recent block costs little however long the run is."""
    found: list[str] = []
    for through in range(head.seq, 0, -_EVENTS_AT_ONCE):
        events = await ledger.events(head, after=max(0, through - _EVENTS_AT_ONCE), through=through)
        for archive in (e.truth.archive for e in reversed(events) if e.truth.HasField("archive")):
            found.append(archive.data)
            if archive.first_block <= first_block:
                return found[::-1]
    return found[::-1]
