"""What one account may ask of a shared server."""

from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from typing import Self

from crashlab_kit.clock import wall_clock_ms
from crashlab_kit.errors import RateLimited
from crashlab_kit.json_rpc import SUBSCRIPTION_CALL_ID
from crashlab_kit.rates.limiter import Rate, RateLimiter
from crashlab_kit.settings import RateSettings
from crashlab_protos.v1.market_pb2 import WorldChoice
from crashlab_protos.v1.runs_pb2 import CallToolRequest
from crashlab_runs.accounts.own_chains import OwnChains
from crashlab_runs.accounts.turns import Turns
from crashlab_runs.model import ENDINGS, Head
from crashlab_runs.store.ledger import Ledger

NEW_RUNS = Rate("account", 30, "new runs")
TOOL_CALLS = Rate("account", 600, "tool calls")
SUBSCRIPTION_READS = Rate("account", 3_000, "reads for subscriptions")
REPORTS = Rate("account", 600, "pages of reports")
SHARED_REPORTS = Rate("account", 600, "pages of shared reports")
"""Apart from its own reports, so that strangers who have a link cannot use those up."""
NEW_SHARES = Rate("account", 30, "new share links")
NEW_KEYS = Rate("account", 10, "new keys")

_EVENTS_PER_PAGE = 100
_RUN_MAY_HAVE_ENDED_S = 5


class Allowances:
    """Each method raises RateLimited, or counts the request."""

    def __init__(self, ledger: Ledger, limiter: RateLimiter, max_open_runs: int) -> None:
        self._ledger = ledger
        self._limiter = limiter
        self._max_open_runs = max_open_runs
        self._turns = Turns()
        self._own_chains = OwnChains(wall_clock_ms)

    @classmethod
    def unlimited(cls, ledger: Ledger) -> Self:
        return cls(ledger, RateLimiter(RateSettings(rate_limits="off")), 0)

    def turn(self, account_id: str | None) -> AbstractAsyncContextManager[None]:
        """Around any work for the account that can be long."""
        return self._turns.of(account_id) if account_id and self._limiter.enabled else nullcontext()

    def on_chain(self, account_id: str, world: WorldChoice) -> AbstractContextManager[None]:
        if self._limiter.enabled and world.HasField("chain_toml"):
            return self._own_chains.using(account_id, world.chain_toml)
        return nullcontext()

    async def open_run(self, account_id: str) -> None:
        most = self._max_open_runs
        if self._limiter.enabled and await self._ledger.count_open(account_id) >= most:
            message = f"An account may have {most:,} runs open. Finish or abort one."
            raise RateLimited(message, _RUN_MAY_HAVE_ENDED_S)
        await self._limiter.spend(NEW_RUNS, account_id)

    async def call_tool(self, request: CallToolRequest) -> str | None:
        """Gives the account that it counted against, if any."""
        if not self._limiter.enabled:
            return None
        run = await self._ledger.run_of_token(request.access.credential)
        if run is None:
            return None  # The call itself refuses that token.
        tool = request.call.WhichOneof("tool")
        if tool in ENDINGS:
            # A run can always be ended, but to end it again is only to ask for its report.
            if (head := await self._ledger.head(run)) and not head.is_open:
                await self.read_report(head)
        elif tool == "rpc" and request.call_id == SUBSCRIPTION_CALL_ID:
            await self._limiter.spend(SUBSCRIPTION_READS, run.account_id)
        else:
            await self._limiter.spend(TOOL_CALLS, run.account_id)
        return run.account_id

    async def read_report(self, head: Head, *, shared: bool = False) -> None:
        pages = 1 + head.seq // _EVENTS_PER_PAGE
        await self._limiter.spend(SHARED_REPORTS if shared else REPORTS, head.account_id, pages)

    async def create_share(self, account_id: str) -> None:
        await self._limiter.spend(NEW_SHARES, account_id)

    async def create_key(self, account_id: str) -> None:
        await self._limiter.spend(NEW_KEYS, account_id)
