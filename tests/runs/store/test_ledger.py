"""What every kind of database must do."""

import asyncio
from contextlib import suppress
from functools import partial

import pytest
from prometheus_client import REGISTRY
from sqlalchemy import func, select, update

from crashlab_kit.errors import Code, ServiceError
from crashlab_runs.model import RunRef
from crashlab_runs.recorder import Recorder
from crashlab_runs.store import tables
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.ledger import Ledger, Overtaken
from crashlab_runs.store.shares import Shares
from crashlab_runs.sweeper import Sweeper
from tests.support.ledgers import DAY_MS, NOW_MS, Scribe

AWKWARD = 'Zoë\'s 🦊 "agent"; DROP TABLE runs -- %s :name \\'


def sweeper_at(now_ms, ledger):
    return Sweeper(ledger, Recorder(ledger, lambda: now_ms), lambda: now_ms)


async def test_a_run_reads_back_as_it_was_written(scribe, replica):
    head, token = await scribe.open(AWKWARD)
    head = await scribe.append(head, "quote")
    head = await scribe.append(
        head, "swap", spend=2**255 - 1, used_quote_id="q_2", idempotency_key=f"{AWKWARD}\0"
    )
    ledger = Ledger(replica)

    assert await ledger.head(head.ref) == await ledger.head_by_token(token) == head
    assert await ledger.head_by_token(f"{token}x") is None
    start, quote, swap = await ledger.events(head)
    assert (start.type, quote.type, swap.type) == ("start", "quote", "swap")
    assert await ledger.events(head, after=1, through=2) == [quote]
    assert await ledger.events(head, after=3) == await ledger.events(head, after=2**63) == []
    assert await ledger.events_of_type(head, "swap") == [swap]
    assert await ledger.event_with_key(head, f"{AWKWARD}\0") == swap
    assert await ledger.event_with_key(head, AWKWARD) is None
    assert await ledger.quote_was_used(head, "q_2")
    assert not await ledger.quote_was_used(head, "q_1")

    await scribe.append(head)
    assert len(await ledger.events(head)) == 3, "none is later than the head"


async def test_runs_and_accounts_stay_apart(scribe):
    stranger = await Scribe.of(scribe.database)
    first, second = (await scribe.open()).head, (await scribe.open()).head
    await scribe.append(first, "swap", used_quote_id="q", idempotency_key="key")

    assert await scribe.ledger.head(RunRef(first.run_id, stranger.account_id)) is None
    assert await scribe.ledger.event_with_key(second, "key") is None
    assert not await scribe.ledger.quote_was_used(second, "q")
    await scribe.append(second, "swap", used_quote_id="q", idempotency_key="key")


@pytest.mark.parametrize("once", ["used_quote_id", "idempotency_key"])
async def test_a_quote_or_a_key_is_used_once_and_the_second_use_leaves_no_trace(scribe, once):
    head = await scribe.append((await scribe.open()).head, "swap", spend=5, **{once: "x"})
    with pytest.raises(Overtaken):
        await scribe.append(head, "swap", spend=5, **{once: "x"})
    assert await scribe.ledger.head(head.ref) == head


async def test_replicas_that_race_leave_no_gap_and_lose_no_spend(scribe, replica):
    run = (await scribe.open()).head.ref
    scribes = [scribe, Scribe(replica, scribe.account_id)] * 6

    async def spend(writer, amount):
        while True:
            with suppress(Overtaken):
                head = await writer.ledger.head(run)
                return await writer.append(head, "swap", str(amount), spend=amount)

    told = await asyncio.gather(*(spend(writer, 2**n) for n, writer in enumerate(scribes)))

    head = await scribe.ledger.head(run)
    stored = {event.seq: event.call_id for event in await scribe.ledger.events(head, after=1)}
    assert stored == {after.seq: str(2**n) for n, after in enumerate(told)}
    assert (head.seq, head.spent) == (13, 2**12 - 1)


async def test_work_that_fails_is_undone_and_spoils_no_other(scribe):
    heads = [(await scribe.open()).head for _ in range(8)]

    def spoil(head, connection):
        of_run = tables.runs.c.id == head.run_id  # Updates of many rows could deadlock.
        connection.execute(update(tables.runs).where(of_run).values(deadline_ms=0))
        raise ZeroDivisionError

    writes = [
        write
        for head in heads
        for write in (
            scribe.append(head),
            scribe.database.write(scribe.account_id, partial(spoil, head)),
        )
    ]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)

    assert [await scribe.ledger.head(head.ref) for head in heads] == outcomes[::2]
    assert {type(error) for error in outcomes[1::2]} == {ZeroDivisionError}


async def test_accounts_and_keys(database, replica):
    here, there = (Accounts(each, lambda: NOW_MS) for each in (database, replica))
    assert not await here.any_exist()
    racing = (each.find_or_create(" Ada@Example.com") for each in [here, there] * 3)
    (account_id,) = set(await asyncio.gather(*racing))
    assert await there.find("ada@example.com") == account_id

    key = await here.create_key(account_id, AWKWARD)
    assert await there.authenticate(key) == account_id
    (info,) = await here.keys(account_id)
    assert (info.name, info.last_used_at_ms) == (AWKWARD, NOW_MS)
    assert await here.locate_key(key) == await here.locate_key(info.id) == (account_id, info.id)

    await here.revoke_key(await here.find_or_create("eve@example.com"), info.id)
    assert await there.authenticate(key) == account_id
    await here.revoke_key(account_id, info.id)
    assert await there.authenticate(key) is None


async def test_a_revoked_keys_token_no_longer_leads_to_its_account(scribe):
    accounts = Accounts(scribe.database, lambda: NOW_MS)
    _, key_id = await accounts.locate_key(await accounts.create_key(scribe.account_id, "leaked"))
    head, token = await scribe.open(key_id=key_id)
    assert await Ledger(scribe.database).run_of_token(token) == head.ref

    await accounts.revoke_key(scribe.account_id, key_id)
    assert (await scribe.ledger.head_by_token(token)).key_revoked
    assert await scribe.ledger.run_of_token(token) is None


async def test_retention_deletes_only_runs_that_ended_long_ago(scribe):
    other = await Scribe.of(scribe.database)
    shares = Shares(scribe.database, lambda: NOW_MS)
    old, old_token = await scribe.open(at_ms=NOW_MS - 31 * DAY_MS)
    old = await scribe.append(old, "finish")
    await other.append((await other.open(at_ms=NOW_MS - 40 * DAY_MS)).head, "abort")
    recent = await scribe.append((await scribe.open(at_ms=NOW_MS - 30 * DAY_MS)).head, "finish")
    still_open = (await scribe.open(at_ms=NOW_MS - 99 * DAY_MS)).head
    old_link, recent_link = await shares.create(old.ref), await shares.create(recent.ref)

    await sweeper_at(NOW_MS, scribe.ledger).delete_old(retention_days=30)

    assert await scribe.ledger.ended_before(NOW_MS, 10) == [recent.ref]
    assert await scribe.types(recent) == ["start", "finish"]
    assert await scribe.types(still_open) == ["start"]
    assert (await shares.find(old_link), await shares.find(recent_link)) == (None, recent.ref)
    assert await scribe.ledger.head_by_token(old_token) is None
    count = select(func.count()).select_from(tables.events)
    assert await scribe.database.read(scribe.account_id, lambda c: c.scalar(count)) == 3
    with pytest.raises(ServiceError, check=lambda error: error.code is Code.NOT_FOUND):
        await scribe.ledger.events(old)


async def test_open_runs_are_found_counted_and_their_commits_timed(scribe):
    commits = REGISTRY.get_sample_value("crashlab_ledger_commit_duration_seconds_count")
    late, early = (await scribe.open()).head, (await scribe.open(at_ms=NOW_MS - 1)).head
    await scribe.append((await scribe.open()).head, "finish")

    assert await scribe.ledger.overdue(late.deadline_ms, 10) == [early.ref]
    assert await scribe.ledger.overdue(late.deadline_ms + 1, 10) == [early.ref, late.ref]
    await sweeper_at(NOW_MS, scribe.ledger).count_open()
    assert REGISTRY.get_sample_value("crashlab_open_runs") == 2
    assert REGISTRY.get_sample_value("crashlab_ledger_commit_duration_seconds_count") == commits + 4


async def test_a_commit_wakes_the_watchers_of_its_run_and_account_on_another_replica(
    scribe, replica
):
    head, quiet = (await scribe.open()).head, (await scribe.open()).head
    scribe.database.changes.take_announced()
    with (
        replica.changes.watching(head.run_id) as run_changed,
        replica.changes.watching(head.account_id) as account_changed,
        replica.changes.watching(quiet.run_id) as quiet_changed,
    ):
        async with scribe.database.relaying(), replica.relaying(), asyncio.timeout(60):
            await quiet_changed.wait()  # A relay that starts wakes everyone.
            for changed in (run_changed, account_changed, quiet_changed):
                changed.clear()
            await scribe.append(head)
            await run_changed.wait()
            await account_changed.wait()
            assert not quiet_changed.is_set()
