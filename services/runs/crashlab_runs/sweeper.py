"""The ledger's housekeeping. Every replica does it; where two collide, the ledger lets one win."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager

import structlog

from crashlab_kit.background import in_background
from crashlab_kit.clock import Clock
from crashlab_kit.errors import ServiceError
from crashlab_kit.telemetry.metrics import OPEN_RUNS
from crashlab_runs.model import Head
from crashlab_runs.recorder import Recorder
from crashlab_runs.store.ledger import Ledger

log = structlog.get_logger()

_BATCH = 200
_HEAD_START_MS = 2_000
_DAY_MS = 86_400_000


class Sweeper:
    def __init__(self, ledger: Ledger, recorder: Recorder, clock: Clock) -> None:
        self._ledger = ledger
        self._recorder = recorder
        self._clock = clock

    def sweeping(self, retention_days: int | None) -> AbstractAsyncContextManager[None]:
        chores = [_every(0.5, self.end_overdue), _every(2, self.count_open)]
        chores.append(self._recorder.uptime.stalls.beat_forever())
        if retention_days is not None:
            chores.append(_every(600, lambda: self.delete_old(retention_days)))
        return in_background(*chores)

    async def end_overdue(self) -> None:
        """End the runs that nobody calls again."""
        try:
            overdue = await self._ledger.overdue(self._clock(), _BATCH)
        except ServiceError:
            self._recorder.uptime.interrupt()
            raise
        self._recorder.uptime.confirm()
        for run in overdue:
            with _surviving(run_id=run.run_id):  # One that cannot end must not hold up the rest.
                head = await self._ledger.head(run)
                self._recorder.uptime.confirm()
                if head and not self._leaves_to_another(head):
                    await self._recorder.settle(run)

    def _leaves_to_another(self, head: Head) -> bool:
        """Whether to leave a run that has just come due to another replica.

        One that was up all along knows that there was no outage, and one that just started cannot.
        """
        just_due = self._clock() < head.deadline_ms + _HEAD_START_MS
        return just_due and self._recorder.may_have_missed_calls(head)

    async def count_open(self) -> None:
        OPEN_RUNS.set(await self._ledger.count_open())

    async def delete_old(self, retention_days: int) -> None:
        cutoff_ms = self._clock() - retention_days * _DAY_MS
        while runs := await self._ledger.ended_before(cutoff_ms, _BATCH):
            for run in runs:
                await self._ledger.delete(run)
            log.info("runs_deleted", count=len(runs), retention_days=retention_days)


@contextmanager
def _surviving(**about: str) -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        log.warning("sweep_postponed", cause=error.message, **about)
    except Exception:
        log.exception("sweep_failed", **about)


async def _every(interval_s: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        with _surviving():
            await chore()
        await asyncio.sleep(interval_s)
