"""Filling a ledger directly, with no market behind it."""

from typing import NamedTuple

import pytest

from crashlab_kit.errors import Code, ServiceError
from crashlab_protos.v1.events_pb2 import Event
from crashlab_protos.v1.market_pb2 import MarketState
from crashlab_protos.v1.runs_pb2 import RunSetup
from crashlab_runs.credentials import new_id, new_secret
from crashlab_runs.model import START, Entry, Head
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.ledger import Ledger

NOW_MS = 1_800_000_000_000
DAY_MS = 86_400_000


class Opened(NamedTuple):
    head: Head
    token: str


class Scribe:
    """Writes the runs of one account."""

    def __init__(self, database, account_id):
        self.database = database
        self.account_id = account_id
        self.ledger = Ledger(database)

    @classmethod
    async def of(cls, database, email=None):
        accounts = Accounts(database, lambda: NOW_MS)
        return cls(database, await accounts.find_or_create(email or f"{new_id('a')}@example.com"))

    async def open(self, agent_name="agent", at_ms=NOW_MS, key_id=None):
        head = Head(
            run_id=new_id("run"),
            account_id=self.account_id,
            key_id=key_id,
            setup=RunSetup(agent_name=agent_name),
            deadline_ms=at_ms + 300_000,
            seq=1,
            last_at_ms=at_ms,
            spent=0,
            market_state=MarketState(),
        )
        token = new_secret("clr_")
        await self.ledger.open(head, token, Event(seq=1, type=START, at=at_ms))
        return Opened(head, token)

    async def append(self, head, event_type="balances", call_id=None, **effects):
        event = Event(seq=head.seq + 1, type=event_type, at=head.last_at_ms + 1, call_id=call_id)
        entry = Entry(event, **effects)
        await self.ledger.append(after := head.after(entry), entry, None)
        return after

    async def types(self, head):
        """The types of the run's events as they are stored now."""
        stored = await self.ledger.head(head.ref)
        return [event.type for event in await self.ledger.events(stored)]


def raises_unavailable():
    return pytest.raises(ServiceError, check=lambda error: error.code is Code.UNAVAILABLE)
