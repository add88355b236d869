"""What one account may ask of a shared server."""

from collections import Counter
from collections.abc import Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    contextmanager,
    nullcontext,
)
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
DASHBOARD_PAGES = Rate("account", 2_400, "pages of runs in the dashboard")
"""Apart too, so that a tab which follows a long run leaves CI its reports."""
NEW_SHARES = Rate("account", 30, "new share links")
NEW_KEYS = Rate("account", 10, "new keys")
MAX_STREAMS = 1_000

_EVENTS_PER_PAGE = 100
_PLACE_MAY_BE_FREE_S = 5


class Allowances:
    """Each method raises RateLimited, or counts the request."""

    def __init__(self, ledger: Ledger, limiter: RateLimiter, max_open_runs: int) -> None:
        self._ledger = ledger
        self._limiter = limiter
        self._max_open_runs = max_open_runs
        self._turns = Turns()
        self._streams = Counter[str]()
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
            raise RateLimited(message, _PLACE_MAY_BE_FREE_S)
        await self._limiter.spend(NEW_RUNS, account_id)

    async def turn_of(self, run_token: str) -> AbstractAsyncContextManager[None]:
        """For a call whose token has not been checked yet."""
        run = await self._ledger.run_of_token(run_token) if self._limiter.enabled else None
        return self.turn(run and run.account_id)

    async def call_tool(self, head: Head, request: CallToolRequest) -> None:
        tool = request.call.WhichOneof("tool")
        if tool in ENDINGS:
            # A run can always be ended, but to end it again is only to ask for its report.
            if not head.is_open:
                await self.read_report(head)
        elif tool == "rpc" and request.call_id == SUBSCRIPTION_CALL_ID:
            await self._limiter.spend(SUBSCRIPTION_READS, head.account_id)
        else:
            await self._limiter.spend(TOOL_CALLS, head.account_id)

    async def fail_to_end(self, head: Head) -> None:
        """An ending that is refused leaves the run open, so it counts as any other call does."""
        await self._limiter.spend(TOOL_CALLS, head.account_id)

    async def read_report(self, head: Head, rate: Rate = REPORTS) -> None:
        await self._spend_pages(rate, head, 1 + head.seq // _EVENTS_PER_PAGE)

    async def read_events(self, head: Head, count: int) -> None:
        """For a stream or a call that reads back through the run. Less than a page is free."""
        if count >= _EVENTS_PER_PAGE:
            await self._spend_pages(REPORTS, head, count // _EVENTS_PER_PAGE)

    async def _spend_pages(self, rate: Rate, head: Head, pages: int) -> None:
        # The longest run takes a minute's pages of reports and no more, or it could never be read.
        await self._limiter.spend(rate, head.account_id, min(pages, REPORTS.limit.amount))

    @contextmanager
    def stream(self, account_id: str) -> Iterator[None]:
        if self._limiter.enabled and self._streams[account_id] >= MAX_STREAMS:
            message = f"An account may have {MAX_STREAMS:,} streams open. Close one."
            raise RateLimited(message, _PLACE_MAY_BE_FREE_S)
        self._streams[account_id] += 1
        try:
            yield
        finally:
            self._streams[account_id] -= 1
            if not self._streams[account_id]:
                del self._streams[account_id]

    async def create_share(self, account_id: str) -> None:
        await self._limiter.spend(NEW_SHARES, account_id)

    async def create_key(self, account_id: str) -> None:
        await self._limiter.spend(NEW_KEYS, account_id)
