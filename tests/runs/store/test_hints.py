"""On PostgreSQL, a commit is told only to the replicas that watch its run or its account."""

import asyncio

import pytest

from tests.support.postgres import database_of, sql


@pytest.fixture
def url(postgres):
    return postgres.new_database()


async def woken(changed):
    await asyncio.wait_for(changed.wait(), 60)
    changed.clear()


async def test_a_replica_hears_only_of_what_it_watches(scribe, replica, monkeypatch):
    watched, other = [(await scribe.open()).head for _ in "ab"]
    scribe.database.changes.take_announced()
    heard, wake = [], replica.changes.wake
    monkeypatch.setattr(replica.changes, "wake", lambda ids: (heard.extend(ids), wake(ids)))
    async with scribe.database.relaying(), replica.relaying():
        with replica.changes.watching(watched.run_id) as changed:
            await woken(changed)  # Once the others know of the watch.
            heard.clear()
            other = await scribe.append(other)
            await scribe.append(watched)
            await woken(changed)
            assert heard == [watched.run_id]

        with replica.changes.watching(scribe.account_id) as changed:
            await woken(changed)
            await scribe.append(other)
            await woken(changed)
        assert set(heard) == {watched.run_id, scribe.account_id}


async def test_a_watch_is_unlisted_when_it_ends_or_its_replica_is_gone(
    postgres, url, database, replica
):
    async def until_listed(*subjects):
        query = "SELECT subject FROM watches ORDER BY 1"
        async with asyncio.timeout(60):
            while sql(postgres.url(database_of(url)), query) != [(each,) for each in subjects]:
                await asyncio.sleep(0.05)

    with database.changes.watching("run_a"):
        async with database.relaying():
            with database.changes.watching("run_b"):
                await until_listed("run_a", "run_b")
            await until_listed("run_a")
    listeners = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'LISTEN%'"
    while sql(postgres.url(), listeners):
        await asyncio.sleep(0.05)
    async with replica.relaying():
        await until_listed()
