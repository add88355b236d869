"""Who may touch a run."""

from opentelemetry import trace

from crashlab_kit.clock import Clock
from crashlab_protos.v1.runs_pb2 import RunAccess
from crashlab_runs.credentials import unauthorized
from crashlab_runs.limits import TOKEN_LIFE_AFTER_END_MS
from crashlab_runs.model import Head
from crashlab_runs.store.ledger import Ledger


class Doorman:
    def __init__(self, ledger: Ledger, clock: Clock) -> None:
        self._ledger = ledger
        self._clock = clock

    async def run_of_token(self, token: str) -> Head | None:
        head = await self._ledger.head_by_token(token)
        if head is None:
            return None
        ended_at_ms = head.finished_at_ms or head.deadline_ms
        return head if self._clock() <= ended_at_ms + TOKEN_LIFE_AFTER_END_MS else None

    async def admit(self, access: RunAccess) -> Head:
        head = await self.run_of_token(access.credential)
        if head is None or head.run_id != access.run_id:
            raise unauthorized("this run's token")
        trace.get_current_span().set_attribute("crashlab.run_id", head.run_id)
        return head
