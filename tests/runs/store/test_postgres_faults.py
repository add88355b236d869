"""A PostgreSQL that fails gives `unavailable`, and what a caller was told stays true."""

import asyncio

import pytest
from structlog.testing import capture_logs

from crashlab_kit.postgres_engine import ImpatientConnection
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store import ledger as ledger_module
from crashlab_runs.store.backend import CommitInDoubt
from crashlab_runs.store.database import open_database
from crashlab_runs.store.ledger import Overtaken
from tests.support.cutting_proxy import CuttingProxy
from tests.support.ledgers import Scribe, raises_unavailable
from tests.support.postgres import sql
from tests.support.processes import eventually

COMMIT = b"COMMIT\0"


@pytest.fixture
def proxy(postgres):
    with CuttingProxy(postgres.port) as proxy:
        yield proxy


@pytest.fixture
def direct_url(postgres):
    return postgres.new_database()


@pytest.fixture
def url(direct_url, postgres, proxy):
    return direct_url.replace(f":{postgres.port}/", f":{proxy.port}/")


@pytest.mark.parametrize("delivered", [True, False])
async def test_a_commit_that_gets_no_answer_happens_once(scribe, proxy, delivered):
    with capture_logs() as logs:
        proxy.cut_at(COMMIT, delivered=delivered)
        head, _ = await scribe.open()
        proxy.cut_at(COMMIT, delivered=delivered)
        head = await scribe.append(head, "swap", spend=7)

    assert [line["event"] for line in logs] == ["commit_in_doubt"] * 2
    assert await scribe.types(head) == ["start", "swap"]
    assert (await scribe.ledger.head(head.ref)).spent == 7


async def test_a_lost_commit_whose_place_was_taken_is_not_acknowledged(scribe, proxy, direct_url):
    head, _ = await scribe.open()
    with open_database(DatabaseSettings(database_url=direct_url)) as replica:
        rival = Scribe(replica, scribe.account_id)
        proxy.cut_at(
            COMMIT, delivered=False, meanwhile=lambda: asyncio.run(rival.append(head, "quote"))
        )
        with pytest.raises(Overtaken):
            await scribe.append(head, "swap")
    assert await scribe.types(head) == ["start", "quote"]


async def test_a_doubt_that_cannot_be_settled_is_admitted(scribe, proxy, postgres, monkeypatch):
    monkeypatch.setattr(ledger_module, "_DOUBT_PATIENCE_S", 0.3)
    head, _ = await scribe.open()
    proxy.cut_at(COMMIT, delivered=True, meanwhile=postgres.kill)
    try:
        with pytest.raises(CommitInDoubt, match="may have been recorded"):
            await scribe.append(head, "swap", idempotency_key="key")
        with raises_unavailable():
            await scribe.database.ping()
    finally:
        postgres.restart()
    assert (await scribe.ledger.event_with_key(head, "key")).seq == 2


async def test_no_call_fails_for_a_restart_that_is_over(scribe, postgres):
    opened = await asyncio.gather(*(scribe.open() for _ in range(12)))
    postgres.restart()
    heads = await asyncio.gather(*(scribe.append(head) for head, _ in opened))
    assert [await scribe.ledger.head(head.ref) for head in heads] == heads


async def test_a_hung_server_holds_no_thread(postgres, direct_url, monkeypatch):
    settings = DatabaseSettings(database_url=f"{direct_url}?connect_timeout=2")
    with open_database(settings) as database:
        scribe = await Scribe.of(database)
        head, _ = await scribe.open()
        with postgres.frozen(), monkeypatch.context() as patch:
            patch.setattr(ImpatientConnection, "patience_s", 0.2)
            with raises_unavailable() as refusal:
                await scribe.append(head)
        assert refusal.type is not CommitInDoubt, "its thread came back before the deadline"
        assert await scribe.types(head) == ["start"]


async def test_a_server_that_turns_read_only_is_left(scribe, postgres, direct_url):
    head, _ = await scribe.open()

    def read_only(state):
        sql(postgres.url(), f"ALTER SYSTEM SET default_transaction_read_only = {state}")
        sql(postgres.url(), "SELECT pg_reload_conf()")
        eventually(lambda: sql(direct_url, "SHOW transaction_read_only") == [(state,)])

    read_only("on")
    try:
        for _ in range(2):
            with raises_unavailable():
                await scribe.append(head)
    finally:
        read_only("off")
    assert await scribe.types(await scribe.append(head)) == ["start", "balances"]


async def test_hints_flow_again_after_a_crash(scribe, replica, postgres):
    head, _ = await scribe.open()
    scribe.database.changes.take_announced()
    with replica.changes.watching(head.run_id) as changed:
        async with scribe.database.relaying(), replica.relaying(), asyncio.timeout(120):
            await changed.wait()
            changed.clear()
            postgres.kill()
            postgres.start()
            await changed.wait()  # For whatever was missed meanwhile.
            changed.clear()
            await scribe.append(head)
            await changed.wait()
