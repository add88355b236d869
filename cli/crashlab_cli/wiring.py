"""Putting services into a process. A peer that runs here is called without a socket."""

from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from crashlab_gateway.gateway import Gateway
from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.channels import Channel, local_channel, remote_channel
from crashlab_kit.clock import Clock, wall_clock_ms
from crashlab_kit.errors import StartupError
from crashlab_kit.rpc import Service
from crashlab_market.service import open_market
from crashlab_market.settings import MarketSettings
from crashlab_policy.service import PolicyService
from crashlab_runs.service import RunService
from crashlab_runs.settings import RunsSettings
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.database import open_database

SERVICES = ("policy", "market", "runs", "gateway")

# A caller outwaits its callees, so that their failure is on the record before anyone is told.
_DEADLINES_S = {"policy": 5, "market": 45, "runs": 60}


@dataclass(frozen=True)
class Configuration:
    gateway: GatewaySettings = field(default_factory=GatewaySettings)
    runs: RunsSettings = field(default_factory=RunsSettings)
    market: MarketSettings = field(default_factory=MarketSettings)


@dataclass
class Wired:
    """What a process holds, ready to be put on ports."""

    services: dict[str, list[Service]] = field(default_factory=dict)
    gateway: Gateway | None = None
    accounts: Accounts | None = None


@asynccontextmanager
async def wire(
    names: Collection[str], config: Configuration, clock: Clock = wall_clock_ms
) -> AsyncIterator[Wired]:
    wired = Wired()
    async with AsyncExitStack() as stack:

        async def channel(peer: str, address: str | None) -> Channel:
            deadline_s = _DEADLINES_S[peer]
            if peer in names:
                return local_channel(peer, *wired.services[peer], deadline_s=deadline_s)
            if address is None:
                raise StartupError(f"Say where the {peer} service is: --{peer}-addr HOST:PORT.")
            remote = remote_channel(peer, address, deadline_s=deadline_s)
            return await stack.enter_async_context(remote)

        if "policy" in names:
            wired.services["policy"] = [PolicyService()]
        if "market" in names:
            wired.services["market"] = [await stack.enter_async_context(open_market(config.market))]
        if "runs" in names:
            database = stack.enter_context(open_database(config.runs))
            market = await channel("market", config.runs.market_addr)
            policy = await channel("policy", config.runs.policy_addr)
            runs = RunService(database, market, policy, clock)
            await stack.enter_async_context(database.relaying())
            await stack.enter_async_context(runs.sweeper.sweeping(config.runs.retention_days))
            wired.services["runs"] = [runs]
            wired.accounts = Accounts(database, clock)
        if "gateway" in names:
            wired.gateway = Gateway(config.gateway, await channel("runs", config.gateway.runs_addr))
            await stack.enter_async_context(wired.gateway.rates.connected())
        yield wired
