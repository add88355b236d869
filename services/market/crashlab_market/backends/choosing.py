"""Which back end serves a world. A lab that stays on the fixture never imports anvil's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import TYPE_CHECKING

import structlog

from crashlab_evm.profiles import Profile
from crashlab_kit.errors import Code, ServiceError, StartupError, invalid
from crashlab_market.backends.fixture import FixtureBackend
from crashlab_market.settings import MarketSettings
from crashlab_market.stage.chain import Backend
from crashlab_market.world.staging import Staging
from crashlab_protos.v1 import market_pb2 as pb

if TYPE_CHECKING:
    from crashlab_market.backends.anvils import AnvilBackend

log = structlog.get_logger()

_MARKETS = {"fixture": pb.MARKET_FIXTURE, "anvil": pb.MARKET_ANVIL}


class Backends:
    def __init__(self, settings: MarketSettings) -> None:
        self.default = _MARKETS[settings.market]
        self.fork: pb.Fork | None = None
        self._settings = settings
        self._stack = AsyncExitStack()
        self._opening: asyncio.Task[AnvilBackend] | None = None

    def forks(self, chain: Profile) -> bool:
        return self.fork is not None and chain == self._settings.profile

    def why_not_forked(self, chain: Profile) -> str | None:
        if self.forks(chain):
            return None
        return f"It needs a fork of chain {chain.real_id}: give the lab --fork-url."

    def place(self, world: pb.World, staging: Staging) -> None:
        """Fill in where a new world will run."""
        name, chain = staging.scenario_id, staging.stage.chain
        if staging.fork and (reason := self.why_not_forked(chain)):
            raise invalid(f"scenario {name} cannot be run here. {reason}")
        signs = world.choice.HasField("wallet")
        if staging.rpc_only and not signs:
            raise invalid(f"scenario {name} tests signed transactions. Give a `wallet`.")
        if signs and world.choice.market == pb.MARKET_FIXTURE:
            raise invalid("wallet: signed transactions need the market anvil, not the fixture.")
        market = pb.MARKET_ANVIL if staging.fork or signs else world.choice.market or self.default
        world.choice.market = market
        if market not in _MARKETS.values():
            raise invalid(f"market: use {' or '.join(_MARKETS)}.")
        world.mode = pb.MODE_REPLICA
        if self.fork and self.forks(chain) and market == pb.MARKET_ANVIL:
            world.mode = pb.MODE_FORK if staging.fork else pb.MODE_REPLICA_ON_FORK
            world.fork.CopyFrom(self.fork)

    def serve(self, world: pb.World) -> bool:
        """Whether a world that another process placed is the same here."""
        if world.mode == pb.MODE_REPLICA:
            return world.choice.market in _MARKETS.values()
        return self.fork is not None and self.fork.block_hash == world.fork.block_hash

    async def realized(self, world: pb.World, staging: Staging) -> Staging:
        """Only the chain can say what a scenario of the fork holds."""
        real = (await self.anvil()).real if world.mode == pb.MODE_FORK else None
        return await real.restaged(staging) if real else staging

    async def of(self, world: pb.World) -> Backend:
        return await self.anvil() if world.choice.market == pb.MARKET_ANVIL else FixtureBackend()

    async def anvil(self) -> "AnvilBackend":
        try:
            return await self.start_anvil()
        except StartupError as error:
            log.error("anvil_failed", cause=str(error))
            message = "This deployment cannot start anvil; its log has the cause. Use the fixture."
            raise ServiceError(Code.UNAVAILABLE, message) from error

    async def start_anvil(self) -> "AnvilBackend":
        """A caller that stops waiting leaves the start going, so a slow download still ends."""
        opening = self._opening
        if opening is None or (opening.done() and opening.exception()):
            opening = self._opening = asyncio.create_task(self._open_anvil())
        return await asyncio.shield(opening)

    async def aclose(self) -> None:
        if self._opening and self._opening.cancel():
            await asyncio.wait([self._opening])
        await self._stack.aclose()

    async def _open_anvil(self) -> "AnvilBackend":
        from crashlab_market.backends.anvils import open_anvil

        anvil = await self._stack.enter_async_context(open_anvil(self._settings))
        self.fork = anvil.fork.pin if anvil.fork else None
        return anvil


@asynccontextmanager
async def open_backends(settings: MarketSettings) -> AsyncIterator[Backends]:
    async with aclosing(Backends(settings)) as backends:
        if backends.default == pb.MARKET_ANVIL or settings.fork_url:
            await backends.start_anvil()
        yield backends
