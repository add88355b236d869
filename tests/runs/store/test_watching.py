"""Event streams read the ledger, so neither a lost hint nor an outage leaves a gap."""

import asyncio

import pytest

from crashlab_kit.errors import Code, ServiceError
from crashlab_protos.v1.runs_pb2 import RunAccess, WatchEventsRequest
from crashlab_runs import watching
from tests.support.ledgers import Scribe


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/crashlab.db"


def watch(scribe, run, errors=()):
    async def admit(_access):
        if errors:
            raise ServiceError(errors.pop(0), "No.")
        return await scribe.ledger.head(run)

    watcher = watching.Watcher(scribe.ledger, scribe.database.changes, admit)
    return watcher.watch(WatchEventsRequest(access=RunAccess(run_id=run.run_id)))


async def test_a_backlog_comes_in_pages_without_waiting_for_a_hint(scribe, monkeypatch):
    monkeypatch.setattr(watching, "_EVENTS_PER_MESSAGE", 2)
    monkeypatch.setattr(watching, "_POLL_S", None)
    head, _ = await scribe.open()
    for event_type in ("quote", "swap", "balances", "finish"):
        head = await scribe.append(head, event_type)
    pages = [([e.seq for e in news.events], news.last) async for news in watch(scribe, head.ref)]
    assert pages == [([1, 2], False), ([3, 4], False), ([5], True)]


async def test_a_stream_catches_up_after_an_outage_with_no_hint(scribe, replica, monkeypatch):
    monkeypatch.setattr(watching, "_POLL_S", 0.01)
    head, _ = await scribe.open()
    stream = watch(scribe, head.ref, errors := [])
    await anext(stream)

    errors += [Code.UNAVAILABLE] * 3
    await Scribe(replica, scribe.account_id).append(head)
    async with asyncio.timeout(60):
        assert [event.seq for event in (await anext(stream)).events] == [2]
        assert not errors

        errors.append(Code.UNAUTHORIZED)
        with pytest.raises(ServiceError):
            await anext(stream)
    assert not scribe.database.changes.watched
