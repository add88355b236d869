"""Runs over gRPC."""

from collections.abc import AsyncIterator
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from crashlab_kit.clock import Clock
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.grpc.channels import Channel
from crashlab_protos.v1 import runs_pb2 as pb
from crashlab_protos.v1.events_pb2 import Report
from crashlab_protos.v1.market_pb2 import ListScenariosRequest, RunLendingDrillRequest
from crashlab_protos.v1.market_pb2_grpc import MarketServiceStub
from crashlab_runs.accounts.access import RunAuthorizer
from crashlab_runs.accounts.allowances import SHARED_REPORTS, Allowances
from crashlab_runs.calls.opening import Opener, handed_over
from crashlab_runs.calls.order import Calls
from crashlab_runs.calls.tools import Tools
from crashlab_runs.credentials import RUN_TOKEN_PREFIX, unauthorized
from crashlab_runs.model import Head
from crashlab_runs.outages.missed_calls import MissedCalls
from crashlab_runs.recorder import Recorder
from crashlab_runs.report import build_report
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.database import Database
from crashlab_runs.store.ledger import Ledger
from crashlab_runs.store.shares import Shares
from crashlab_runs.sweeper import Sweeper
from crashlab_runs.watching import Watcher


class RunService:
    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["RunService"]

    def __init__(
        self,
        database: Database,
        market: Channel,
        policy: Channel,
        clock: Clock,
        allowances: Allowances | None = None,
    ) -> None:
        self._clock = clock
        self._market = MarketServiceStub(market)
        self._accounts = Accounts(database, clock)
        self._shares = Shares(database, clock)
        self._ledger = ledger = Ledger(database)
        self._allowances = allowances or Allowances.unlimited(ledger)
        self._watcher = Watcher(ledger, database.changes, self._admit)
        self._authorizer = RunAuthorizer(ledger, self._accounts, clock)
        self._opener = Opener(ledger, market, policy, clock)
        self._recorder = Recorder(ledger, clock)
        self.uptime = self._recorder.uptime
        self._missed = MissedCalls(self._authorizer, ledger, self._recorder, clock)
        self.sweeper = Sweeper(ledger, self._recorder, clock)
        tools = Tools(ledger, self._allowances, market, policy)
        self._calls = Calls(self._authorizer, self._allowances, ledger, self._recorder, tools)

    async def get_catalog(self, _request: pb.GetCatalogRequest) -> pb.GetCatalogResponse:
        listed = await self._market.ListScenarios(ListScenariosRequest())
        return pb.GetCatalogResponse(scenarios=listed.scenarios)

    async def get_lending(self, _request: pb.GetLendingRequest) -> pb.GetLendingResponse:
        drill = await self._market.RunLendingDrill(RunLendingDrillRequest())
        return pb.GetLendingResponse(lending=drill.lending, skip_reason=drill.skip_reason or None)

    async def create_run(self, request: pb.CreateRunRequest) -> pb.CreateRunResponse:
        credential = request.credential
        if credential.startswith(RUN_TOKEN_PREFIX):
            # The lab hands an agent its run's token as a key, so any client finds that run.
            if head := await self._authorizer.run_of_token(credential):
                return handed_over(head, credential)
        elif key := await self._accounts.live_key(credential):
            await self._allowances.open_run(key.account_id)
            async with self._allowances.turn(key.account_id):
                with self._allowances.on_chain(key.account_id, request.world):
                    return await self._opener.open(key, request)
        raise unauthorized("an API key")

    async def call_tool(self, request: pb.CallToolRequest) -> pb.CallToolResponse:
        async with await self._allowances.turn_of(request.access.credential):
            return await self._calls.call(request)

    async def record_missed_calls(
        self, request: pb.RecordMissedCallsRequest
    ) -> pb.RecordMissedCallsResponse:
        await self._missed.record(request)
        return pb.RecordMissedCallsResponse()

    async def get_report(self, request: pb.GetReportRequest) -> pb.GetReportResponse:
        head = await self._recorder.settled(await self._authorizer.admit_reader(request.access))
        await self._allowances.read_report(head)
        return pb.GetReportResponse(report=await self._report(head))

    async def watch_events(
        self, request: pb.WatchEventsRequest
    ) -> AsyncIterator[pb.WatchEventsResponse]:
        head = await self._authorizer.admit(request.access)
        with self._allowances.stream(head.account_id):
            await self._allowances.read_events(head, head.seq - request.after_seq)
            async for news in self._watcher.watch(request):
                yield news

    async def create_share(self, request: pb.CreateShareRequest) -> pb.CreateShareResponse:
        head = await self._admit(request.access)
        if head.is_open:
            raise ServiceError(Code.RUN_OPEN, "The run is still open. Finish or abort it first.")
        await self._allowances.create_share(head.account_id)
        token = await self._shares.create(head.ref)
        return pb.CreateShareResponse(share_token=token, path=f"/v1/share/{token}")

    async def get_shared_report(
        self, request: pb.GetSharedReportRequest
    ) -> pb.GetSharedReportResponse:
        run = await self._shares.find(request.share_token)
        head = await self._ledger.head(run) if run else None
        if head is None:
            raise ServiceError(Code.NOT_FOUND, "This link is unknown, or was revoked.")
        await self._allowances.read_report(head, SHARED_REPORTS)
        return pb.GetSharedReportResponse(report=await self._report(head))

    async def _admit(self, access: pb.RunAccess) -> Head:
        return await self._recorder.settled(await self._authorizer.admit(access))

    async def _report(self, head: Head) -> Report:
        async with self._allowances.turn(head.account_id):
            return await build_report(head, await self._ledger.events(head))
