"""What is particular to SQLite: shared commits, and a file that cannot be written."""

import asyncio
import threading

import pytest
from sqlalchemy import event

from tests.support.ledgers import raises_unavailable


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/crashlab.db"


async def pragma(scribe, text):
    def work(connection):
        return connection.exec_driver_sql(f"PRAGMA {text}").scalar()

    return await scribe.database.write(scribe.account_id, work)


async def test_commits_are_synced_to_disk(scribe):
    assert await pragma(scribe, "journal_mode") == "wal"
    assert await pragma(scribe, "synchronous") == 2  # FULL


async def test_writes_that_queue_up_share_a_commit_and_are_answered_after_it(scribe):
    heads = [(await scribe.open()).head for _ in range(20)]
    busy, release, answered_at_commit = threading.Event(), threading.Event(), []

    def hold(connection):
        event.listen(connection.engine, "commit", note_commit)
        busy.set()
        release.wait(60)

    def note_commit(_connection):
        answered_at_commit.append(sum(write.done() for write in writes))

    holding = asyncio.create_task(scribe.database.write(scribe.account_id, hold))
    await asyncio.to_thread(busy.wait, 60)
    writes = [asyncio.create_task(scribe.append(head)) for head in heads]
    await asyncio.sleep(0)
    release.set()
    await asyncio.gather(holding, *writes)

    assert answered_at_commit == [0, 0]
    assert [await scribe.types(head) for head in heads] == [["start", "balances"]] * 20


async def test_a_full_disk_is_unavailable_and_loses_nothing(scribe):
    head, _ = await scribe.open()

    def fill_up(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql("UPDATE runs SET setup = zeroblob(1000000)")

    with raises_unavailable():
        await scribe.database.write(scribe.account_id, fill_up)
    assert await scribe.ledger.head(head.ref) == head
