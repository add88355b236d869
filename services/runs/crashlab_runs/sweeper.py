"""Ending the runs that nobody calls again. Every replica sweeps; the ledger lets one win."""

import asyncio

import structlog

from crashlab_kit.clock import Clock
from crashlab_runs.recorder import Recorder
from crashlab_runs.store.ledger import Ledger

log = structlog.get_logger()

_INTERVAL_S = 0.5
_BATCH = 200


async def sweep_forever(ledger: Ledger, recorder: Recorder, clock: Clock) -> None:
    while True:
        await asyncio.sleep(_INTERVAL_S)
        try:
            for run in await ledger.overdue(clock(), _BATCH):
                await recorder.settle(run)
        except Exception:
            log.exception("sweep_failed")
