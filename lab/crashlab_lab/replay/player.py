"""Playing a script against the real services, on a clock that shows each call's recorded time."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from crashlab import RunReport
from crashlab_host.wiring import Configuration, wire
from crashlab_kit.errors import OUR_FAULT, ServiceError
from crashlab_lab.replay.script import Script
from crashlab_market.settings import MarketSettings
from crashlab_protos.json_form import to_json
from crashlab_protos.v1.runs_pb2 import (
    CallToolRequest,
    GetReportRequest,
    MissedCall,
    RecordMissedCallsRequest,
    RunAccess,
)
from crashlab_runs.service import RunService
from crashlab_runs.settings import ThrowawayRunsSettings


@dataclass
class _SetClock:
    now_ms: int = 0

    def __call__(self) -> int:
        return self.now_ms


@dataclass(frozen=True)
class Replayer:
    _runs: RunService
    _api_key: str
    _clock: _SetClock

    async def play(self, script: Script) -> RunReport:
        self._clock.now_ms = script.report.started_at
        uptime = self._runs.uptime
        uptime.restart(script.delays)
        script.opening.credential = self._api_key
        opened = await self._runs.create_run(script.opening)
        access = RunAccess(run_id=opened.run_id, credential=opened.token)
        new_quote_ids: dict[str, str] = {}
        for step, event in zip(script.steps, script.report.events[1:], strict=True):
            self._clock.now_ms = step.at_ms
            if step.after_outage:
                uptime.interrupt()
            if (request := step.request) is None:
                continue
            request.access.CopyFrom(access)
            if isinstance(request, MissedCall):
                await self._runs.record_missed_calls(RecordMissedCallsRequest(calls=[request]))
                continue
            if request.call.swap.quote_id in new_quote_ids:
                request.call.swap.quote_id = new_quote_ids[request.call.swap.quote_id]
            if (quote_id := await self._call(request)) and event.reply:
                new_quote_ids[str(event.reply.get("quoteId"))] = quote_id
        found = await self._runs.get_report(GetReportRequest(access=access))
        return RunReport.model_validate(to_json(found.report))

    async def _call(self, request: CallToolRequest) -> str | None:
        """Gives a quote's id. An error that the agent would be given is on the record."""
        try:
            return (await self._runs.call_tool(request)).reply.quote.quote_id
        except ServiceError as error:
            if error.code in OUR_FAULT and not request.HasField("malformed"):
                raise
            return None


@asynccontextmanager
async def open_replayer(markets: MarketSettings) -> AsyncIterator[Replayer]:
    clock = _SetClock()
    config = Configuration(
        runs=ThrowawayRunsSettings(database_url=None, rate_limits="off"), market=markets
    )
    async with wire(("policy", "market", "runs"), config, clock) as wired:
        runs, accounts = wired.services["runs"][0], wired.accounts
        assert isinstance(runs, RunService) and accounts
        account_id = await accounts.find_or_create("lab@localhost")
        yield Replayer(runs, await accounts.create_key(account_id, "replay"), clock)
