"""Hints between replicas, over PostgreSQL's LISTEN and NOTIFY.

Each replica listens on a channel of its own, and lists what it watches in a table, so a commit is
told only to those that watch it. A channel for each run would not do: PostgreSQL wakes every
listener for every notification, and compares it with each of that listener's channels.

Hints are sent after the commit and in batches: a NOTIFY inside it would make commits take turns.
"""

import asyncio
from typing import Any

import psycopg
import structlog
from psycopg import AsyncConnection

from crashlab_kit.postgres_engine import SESSION
from crashlab_runs.store.changes import Changes
from crashlab_runs.store.row_security import Role

log = structlog.get_logger()

_CHANNEL_PREFIX = "crashlab_"
_SCOPE = "replicas"
_BEGIN = f"""
    {SESSION};
    SELECT set_config('role', current_database() || '_{Role.ACCOUNT}', false),
           set_config('crashlab.account_id', '{_SCOPE}', false),
           set_config('synchronous_commit', 'off', false)
"""
_FORGET_THE_DEAD = """
    DELETE FROM watches WHERE listener = %s OR listener NOT IN (SELECT pid FROM pg_stat_activity)
"""
_WATCH = f"""
    INSERT INTO watches (listener, subject, account_id)
    SELECT %s, unnest(%s::text[]), '{_SCOPE}' ON CONFLICT DO NOTHING
"""
_UNWATCH = "DELETE FROM watches WHERE listener = %s AND subject = ANY(%s)"
_NOTIFY = f"""
    SELECT pg_notify('{_CHANNEL_PREFIX}' || listener, subject) FROM watches
    WHERE listener <> %s AND subject = ANY(%s)
"""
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
        # Not from the driver, to which a pooler gives an id of its own making.
        [(pid,)] = await (await listener.execute("SELECT pg_backend_pid()")).fetchall()
        await listener.execute(f"LISTEN {_CHANNEL_PREFIX}{pid}")
        tasks.create_task(_send(sender, pid, changes))
        async for hint in listener.notifies():
            changes.wake([hint.payload])


async def _send(sender: AsyncConnection, pid: int, changes: Changes) -> None:
    await sender.execute(_BEGIN)
    await sender.execute(_FORGET_THE_DEAD, [pid])
    listed: set[str] = set()
    while True:
        watched = set(changes.watched)
        if begun := watched - listed:
            await sender.execute(_WATCH, [pid, list(begun)])
            changes.wake(begun)  # Nobody told us of what was committed before this.
        if ended := listed - watched:
            await sender.execute(_UNWATCH, [pid, list(ended)])
        listed = watched
        if announced := changes.take_announced():
            try:
                await sender.execute(_NOTIFY, [pid, list(announced)])
            except BaseException:
                changes.send_later(announced)  # For the next connection.
                raise
        await asyncio.sleep(_BATCH_INTERVAL_S)
        await changes.news()
