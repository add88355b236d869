"""Hints between replicas, over PostgreSQL's LISTEN and NOTIFY.

They are sent after the commit and in batches: a NOTIFY inside it would make commits take turns.
"""

import asyncio
from typing import Any

import psycopg
import structlog
from psycopg import AsyncConnection

from crashlab_runs.model import RunRef
from crashlab_runs.store.changes import Changes

log = structlog.get_logger()

_CHANNEL = "crashlab_changes"
_NOTIFY = f"SELECT pg_notify('{_CHANNEL}', hint) FROM unnest(%s::text[]) AS hint"
_BATCH_INTERVAL_S = 0.02
_RECONNECT_S = 0.5


async def relay_forever(parameters: dict[str, Any], changes: Changes) -> None:
    while True:
        try:
            await _relay(parameters, changes)
        except* psycopg.Error as errors:
            log.warning("change_hints_interrupted", cause=str(errors.exceptions[0]))
        await asyncio.sleep(_RECONNECT_S)


async def _relay(parameters: dict[str, Any], changes: Changes) -> None:
    async with (
        await AsyncConnection.connect(autocommit=True, **parameters) as listener,
        await AsyncConnection.connect(autocommit=True, **parameters) as sender,
        asyncio.TaskGroup() as tasks,
    ):
        own_pid = sender.info.backend_pid
        await listener.execute(f"LISTEN {_CHANNEL}")
        tasks.create_task(_send(sender, changes))
        changes.wake_everyone()  # Whatever was sent while we were not listening is gone.
        async for hint in listener.notifies():
            if hint.pid != own_pid:
                run_id, _, account_id = hint.payload.partition(" ")
                changes.wake(RunRef(run_id, account_id))


async def _send(sender: AsyncConnection, changes: Changes) -> None:
    while True:
        runs = await changes.take_announced()
        try:
            await sender.execute(_NOTIFY, [[" ".join(run) for run in runs]])
        except BaseException:
            for run in runs:  # For the next connection.
                changes.announce(run)
            raise
        await asyncio.sleep(_BATCH_INTERVAL_S)
