"""What is particular to SQLite: shared commits, and a file that cannot be written."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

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
    answered_at_commit = []

    def note_commit(statement):
        if statement == "COMMIT":
            answered_at_commit.append(sum(write.done() for write in writes))

    def trace(connection):
        connection.connection.driver_connection.set_trace_callback(note_commit)

    writes = [asyncio.create_task(scribe.database.write(scribe.account_id, trace))]
    writes += [asyncio.create_task(scribe.append(head)) for head in heads]
    await asyncio.gather(*writes)

    assert answered_at_commit == [0]
    assert [await scribe.types(head) for head in heads] == [["start", "balances"]] * 20


async def test_another_writer_holds_up_writes_but_not_reads(scribe, tmp_path):
    head, _ = await scribe.open()
    with closing(sqlite3.connect(tmp_path / "crashlab.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        abandoned = asyncio.create_task(scribe.append(head, "clock"))
        kept = asyncio.create_task(scribe.append(head, "quote"))
        answered, _ = await asyncio.wait([abandoned, kept], timeout=0.05)
        assert not answered
        assert await scribe.types(head) == ["start"]
        abandoned.cancel()
        await asyncio.wait([abandoned])
    await kept
    assert await scribe.types(head) == ["start", "quote"]


async def test_a_full_disk_is_unavailable_and_loses_nothing(scribe):
    head, _ = await scribe.open()

    def fill_up(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql("UPDATE runs SET setup = zeroblob(1000000)")

    with raises_unavailable():
        await scribe.database.write(scribe.account_id, fill_up)
    assert await scribe.ledger.head(head.ref) == head
