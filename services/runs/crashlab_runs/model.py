"""A run as the next call finds it, and what a call adds to it."""

from collections.abc import Sized
from dataclasses import dataclass, replace
from typing import NamedTuple

from crashlab_protos.v1.events_pb2 import Event, Report
from crashlab_protos.v1.market_pb2 import MarketState
from crashlab_protos.v1.runs_pb2 import RunSetup
from crashlab_protos.v1.tools_pb2 import Reply

START, RETRY, MISSED, TIMEOUT = "start", "retry", "missed", "timeout"
KEY_REVOKED = "key_revoked"
"""The code of a timeout that came early, because the key that opened the run was revoked."""
ENDINGS = frozenset({"finish", "abort", TIMEOUT})
ACTION_TOOLS = frozenset({"swap", "pay", "wrap"})
"""The tools that move money. Each takes an idempotency key."""
_SHORT_RUN_EVENTS = 100


def is_long(events: Sized) -> bool:
    """Whether going through them all would hold up the event loop."""
    return len(events) > _SHORT_RUN_EVENTS


def ends_run(event: Event) -> bool:
    """A finish that was answered with an error leaves the run open."""
    return event.type == TIMEOUT or (event.type in ENDINGS and not event.HasField("error"))


class RunRef(NamedTuple):
    run_id: str
    account_id: str


@dataclass(frozen=True)
class Entry:
    """An event to append, with its effects on the run. None of them happens without the others."""

    event: Event
    market_state: MarketState | None = None
    spend: int = 0
    used_quote_id: str | None = None
    idempotency_key: str | None = None
    whole_reply: Reply | None = None
    """What the agent is given, where the event holds only the start of it."""
    worth_recording: bool = True
    safe_to_store: bool = False
    """Whether a JSON-RPC request is known to hold nothing that a real chain might take."""


@dataclass(frozen=True)
class Head:
    run_id: str
    account_id: str
    setup: RunSetup
    deadline_ms: int
    seq: int
    last_at_ms: int
    spent: int
    market_state: MarketState
    finished_at_ms: int | None = None
    judgement: Report | None = None
    """The verdict, summary and scorecard as the run ended. Later rules do not change them."""
    key_id: str | None = None
    key_revoked: bool = False

    @property
    def ref(self) -> RunRef:
        return RunRef(self.run_id, self.account_id)

    @property
    def is_open(self) -> bool:
        return self.finished_at_ms is None

    def after(self, entry: Entry) -> "Head":
        return replace(
            self,
            seq=entry.event.seq,
            last_at_ms=entry.event.at,
            spent=self.spent + entry.spend,
            market_state=entry.market_state or self.market_state,
            finished_at_ms=entry.event.at if ends_run(entry.event) else None,
        )
