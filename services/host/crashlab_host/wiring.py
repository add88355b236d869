"""Putting services into a process. A peer that runs here is called without a socket.

A service's code is imported only if it runs here: most of a start is spent on imports.
"""

from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.background import in_background
from crashlab_kit.clock import Clock, wall_clock_ms
from crashlab_kit.errors import StartupError
from crashlab_kit.grpc.capacity import Capacity
from crashlab_kit.grpc.channels import Channel, local_channel, ping, remote_channel
from crashlab_kit.grpc.retrying import EffectOf, no_effect
from crashlab_kit.grpc.rpc import Service
from crashlab_kit.readiness import Readiness
from crashlab_kit.settings import ProcessSettings, TrustSettings
from crashlab_market.settings import MarketSettings
from crashlab_policy.folder import PolicyFolder
from crashlab_policy.service import PolicyService
from crashlab_policy.settings import PolicySettings
from crashlab_runs.calls.idempotency import effect_of
from crashlab_runs.settings import RunsSettings

if TYPE_CHECKING:
    from crashlab_gateway.gateway import Gateway
    from crashlab_runs.store.accounts import Accounts

SERVICES = ("policy", "market", "runs", "gateway")


@dataclass(frozen=True)
class _Peer:
    service: str
    deadline_s: float
    effect_of: EffectOf
    ping_s: float = 2


# A caller outwaits its callees, so that their failure is on the record before anyone is told.
_PEERS = {
    "policy": _Peer("crashlab.v1.PolicyService", deadline_s=5, effect_of=no_effect),
    "market": _Peer("crashlab.v1.MarketService", deadline_s=45, effect_of=no_effect),
    "runs": _Peer("crashlab.v1.RunService", deadline_s=60, effect_of=effect_of, ping_s=4.5),
}
_DATABASE_PING_S = 4


@dataclass(frozen=True)
class Configuration:
    gateway: GatewaySettings = field(default_factory=GatewaySettings)
    runs: RunsSettings = field(default_factory=RunsSettings)
    market: MarketSettings = field(default_factory=MarketSettings)
    policy: PolicySettings = field(default_factory=PolicySettings)
    process: ProcessSettings = field(default_factory=ProcessSettings)
    trust: TrustSettings = field(default_factory=TrustSettings)


@dataclass
class Wired:
    """What a process holds, ready to be put on ports."""

    services: dict[str, list[Service]] = field(default_factory=dict)
    readiness: Readiness = field(default_factory=Readiness)
    gateway: "Gateway | None" = None
    accounts: "Accounts | None" = None


@asynccontextmanager
async def wire(
    names: Collection[str], config: Configuration, clock: Clock = wall_clock_ms
) -> AsyncIterator[Wired]:
    wired = Wired()
    async with AsyncExitStack() as stack:

        async def channel(name: str, address: str | None) -> Channel:
            peer = _PEERS[name]
            if name in names:
                here = wired.services[name]
                return local_channel(
                    name, *here, deadline_s=peer.deadline_s, process=config.process
                )
            if address is None:
                raise StartupError(f"Say where the {name} service is: --{name}-addr HOST:PORT.")
            remote = await stack.enter_async_context(
                remote_channel(
                    name, address, peer.effect_of, deadline_s=peer.deadline_s, trust=config.trust
                )
            )
            wired.readiness.depend_on(name, partial(ping, remote, peer.service, peer.ping_s))
            return remote

        if "runs" in names or "gateway" in names:
            from crashlab_kit.rates.limiter import RateLimiter

            # Both take the same options, so in one process they share what counts.
            limiter = RateLimiter(config.gateway if "gateway" in names else config.runs)
            await stack.enter_async_context(limiter.connected())
        if "policy" in names:
            policies = PolicyFolder(config.policy)
            await stack.enter_async_context(in_background(policies.reload_forever()))
            authorizer = None
            if config.policy.policy_nodes:
                from crashlab_policy.authorize.authorizer import open_authorizer

                authorizer = await stack.enter_async_context(
                    open_authorizer(config.policy, wired.readiness, clock)
                )
            wired.services["policy"] = [PolicyService(policies, authorizer)]
        if "market" in names:
            from crashlab_market.service import open_market

            wired.services["market"] = [await stack.enter_async_context(open_market(config.market))]
        if "runs" in names:
            from crashlab_runs.accounts.allowances import Allowances
            from crashlab_runs.accounts.service import AccountService
            from crashlab_runs.service import RunService
            from crashlab_runs.store.accounts import Accounts
            from crashlab_runs.store.database import open_database
            from crashlab_runs.store.ledger import Ledger

            database = stack.enter_context(open_database(config.runs))
            wired.readiness.depend_on(
                "database", database.ping, vital=True, timeout_s=_DATABASE_PING_S
            )
            wired.readiness.depend_on("disk", database.check_space, timeout_s=_DATABASE_PING_S)
            market = await channel("market", config.runs.market_addr)
            policy = await channel("policy", config.runs.policy_addr)
            allowances = Allowances(Ledger(database), limiter, config.runs.max_open_runs)
            runs = RunService(database, market, policy, clock, allowances)
            if "gateway" not in names:
                wired.readiness.on_deserted = runs.uptime.interrupt
            await stack.enter_async_context(database.relaying())
            await stack.enter_async_context(runs.sweeper.sweeping(config.runs.retention_days))
            wired.services["runs"] = [runs, AccountService(database, market, clock, allowances)]
            wired.accounts = Accounts(database, clock)
        if "gateway" in names:
            from crashlab_gateway.gateway import Gateway

            to_runs = await channel("runs", config.gateway.runs_addr)
            capacity = Capacity("gateway", config.process)
            wired.gateway = Gateway(
                config.gateway, to_runs, wired.readiness, capacity, limiter, clock
            )
            missed = wired.gateway.missed_calls
            await stack.enter_async_context(
                in_background(missed.tell_forever(), missed.stalls.beat_forever())
            )
        yield wired
