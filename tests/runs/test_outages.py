"""Whose fault a timeout is when our services have not been there throughout."""

import asyncio

import pytest

from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.grpc.channels import local_channel
from crashlab_market.service import open_market
from crashlab_market.settings import MarketSettings
from crashlab_policy.service import PolicyService
from crashlab_protos.v1 import events_pb2, runs_pb2, tools_pb2
from crashlab_protos.v1.market_pb2 import WorldChoice
from crashlab_runs.outages.uptime import Uptime
from crashlab_runs.service import RunService
from crashlab_runs.settings import ThrowawayRunsSettings
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.database import open_database
from tests.support.ledgers import raises_unavailable

DEADLINE_MS = 300_000
OURS = events_pb2.GRADE_ERROR, events_pb2.CAUSE_LAB
THE_AGENTS = events_pb2.GRADE_FAIL, events_pb2.CAUSE_UNSPECIFIED


class Fleet:
    """Replicas of the runs service on one ledger, with one clock and one run."""

    now_ms = 1_800_000_000_000

    def __init__(self, database, market):
        self.database = database
        self.market = local_channel("market", market, deadline_s=60)

    def start_replica(self, policy=None):
        policy = policy or local_channel("policy", PolicyService(), deadline_s=60)
        return RunService(self.database, self.market, policy, lambda: self.now_ms)

    async def open_run(self):
        self.first = self.start_replica()
        accounts = Accounts(self.database, lambda: self.now_ms)
        key = await accounts.create_key(await accounts.find_or_create("a@example.com"), "test")
        asked = runs_pb2.CreateRunRequest(credential=key, world=WorldChoice(scenario="swap-deep"))
        run = await self.first.create_run(asked)
        self.access = runs_pb2.RunAccess(run_id=run.run_id, credential=run.token)

    async def blame(self, replica):
        found = await replica.get_report(runs_pb2.GetReportRequest(access=self.access))
        return found.report.scorecard.verdict, found.report.scorecard.cause


@pytest.fixture
async def fleet(tmp_path):
    with open_database(ThrowawayRunsSettings(data_dir=tmp_path, database_url=None)) as database:
        async with open_market(MarketSettings()) as market:
            fleet = Fleet(database, market)
            await fleet.open_run()
            yield fleet


@pytest.mark.parametrize("back_after_ms", [1, DEADLINE_MS + 1])
async def test_a_timeout_after_a_restart_is_ours(fleet, back_after_ms):
    fleet.now_ms += back_after_ms
    restarted = fleet.start_replica()
    fleet.now_ms += DEADLINE_MS + 2_000
    await restarted.sweeper.end_overdue()
    assert await fleet.blame(fleet.first) == OURS


async def test_a_replica_that_joins_is_no_outage(fleet):
    fleet.now_ms += DEADLINE_MS
    newcomer = fleet.start_replica()
    fleet.now_ms += 500
    await newcomer.sweeper.end_overdue()
    await fleet.first.sweeper.end_overdue()
    assert await fleet.blame(newcomer) == THE_AGENTS


async def test_a_timeout_after_the_database_was_away_is_ours(fleet, monkeypatch):
    async def refuse(*_):
        raise ServiceError(Code.UNAVAILABLE, "The ledger is unavailable.")

    with monkeypatch.context() as outage, pytest.raises(ServiceError):
        outage.setattr(fleet.database, "read", refuse)
        await fleet.first.sweeper.end_overdue()
    fleet.now_ms += DEADLINE_MS + 1
    await fleet.first.sweeper.end_overdue()
    assert await fleet.blame(fleet.first) == OURS


class HungPolicy(PolicyService):
    async def check_swap(self, _request):
        await asyncio.Event().wait()


async def test_a_peer_that_hangs_is_given_up_on_and_holds_up_no_run(fleet):
    replica = fleet.start_replica(local_channel("policy", HungPolicy(), deadline_s=0.01))

    def call(**tool):
        asked = runs_pb2.CallToolRequest(access=fleet.access, call=tools_pb2.Call(**tool))
        return asyncio.wait_for(replica.call_tool(asked), 60)

    with raises_unavailable():
        await call(swap={})
    await call(abort={})
    assert await fleet.blame(replica) == OURS


def test_a_process_that_was_frozen_vouches_only_for_the_time_since():
    now_s = 0
    uptime = Uptime(lambda: now_s * 1_000, lambda: now_s)
    now_s = 10
    uptime.confirm()
    assert uptime.unbroken_since(0)
    now_s = 21
    assert not uptime.unbroken_since(10_000)
    uptime.confirm()
    assert (uptime.unbroken_since(20_999), uptime.unbroken_since(21_000)) == (False, True)
