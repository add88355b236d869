"""What the operator can do with an account. It works beside servers that are running."""

from collections.abc import AsyncIterator

from crashlab_kit.clock import Clock
from crashlab_kit.errors import Code, ServiceError
from crashlab_protos.json_form import Json, to_json
from crashlab_protos.v1.accounts_pb2 import KeySummary
from crashlab_runs.report import build_report
from crashlab_runs.store.accounts import Accounts, normal_email
from crashlab_runs.store.database import Database
from crashlab_runs.store.directory import AccountInfo, Directory
from crashlab_runs.store.ledger import Ledger
from crashlab_runs.store.logins import SignInLinks
from crashlab_runs.store.shares import Shares


class Administration:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._accounts = Accounts(database, clock)
        self._directory = Directory(database, clock)
        self._ledger = Ledger(database)
        self._links = SignInLinks(database, clock)
        self._shares = Shares(database, clock)

    async def accounts(self) -> list[AccountInfo]:
        return await self._directory.find()

    async def account(self, email: str) -> AccountInfo:
        if found := await self._directory.find(normal_email(email)):
            return found[0]
        raise ServiceError(Code.NOT_FOUND, f"No account has the address {email}.")

    async def set_suspended(self, email: str, *, suspended: bool) -> None:
        await self._directory.set_suspended((await self.account(email)).id, suspended=suspended)

    async def export(self, email: str) -> AsyncIterator[Json]:
        """The account, and then one run at a time, since they may not all fit in memory."""
        account = await self.account(email)
        keys = [KeySummary(**vars(key)) for key in await self._accounts.keys(account.id)]
        yield {
            "email": account.email,
            "createdAt": account.created_at_ms,
            "suspendedAt": account.suspended_at_ms,
            "keys": [to_json(key) for key in keys],
            "shares": [to_json(share) for share in await self._shares.live(account.id, None)],
        }
        for run in await self._ledger.of_account(account.id):
            if head := await self._ledger.head(run):
                yield to_json(await build_report(head, await self._ledger.events(head)))

    async def delete(self, email: str) -> None:
        """If it is cut short, the account stays suspended, and deleting again takes the rest."""
        account = await self.account(email)
        await self._directory.set_suspended(account.id, suspended=True)
        # One at a time, since a long transaction would hold up other accounts' calls.
        for run in await self._ledger.of_account(account.id):
            await self._ledger.delete(run)
        await self._links.revoke_all(account.email)
        await self._directory.delete(account.id)
