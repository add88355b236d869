"""Who may touch a run."""

from crashlab_kit.clock import Clock
from crashlab_kit.telemetry.tracing import name_run
from crashlab_protos.v1.runs_pb2 import RunAccess
from crashlab_runs.credentials import API_KEY_PREFIX, is_id, unauthorized
from crashlab_runs.model import Head, RunRef
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.ledger import Ledger

_TOKEN_LIFE_AFTER_END_MS = 24 * 3_600_000


class RunAuthorizer:
    def __init__(self, ledger: Ledger, accounts: Accounts, clock: Clock) -> None:
        self._accounts = accounts
        self._ledger = ledger
        self._clock = clock

    async def run_of_token(self, token: str) -> Head | None:
        head = await self._ledger.head_by_token(token)
        if head is None or head.key_revoked:
            return None
        ended_at_ms = head.finished_at_ms or head.deadline_ms
        return head if self._clock() <= ended_at_ms + _TOKEN_LIFE_AFTER_END_MS else None

    async def admit(self, access: RunAccess) -> Head:
        head = await self.run_of_token(access.credential)
        if head is None or head.run_id != access.run_id:
            raise unauthorized("this run's token")
        name_run(head.run_id)
        return head

    async def admit_reader(self, access: RunAccess) -> Head:
        """A report also opens to a key of the run's account, for as long as the run is kept."""
        if not access.credential.startswith(API_KEY_PREFIX):
            return await self.admit(access)
        account_id, head = await self._accounts.authenticate(access.credential), None
        if account_id and is_id(access.run_id):
            head = await self._ledger.head(RunRef(access.run_id, account_id))
        if head is None:
            raise unauthorized("this run's token, or an API key of its account")
        name_run(head.run_id)
        return head
