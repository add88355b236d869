"""The anvil back end, put together: one anvil for each chain id in use, and one for a fork."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from crashlab_evm.profiles import TEST_CHAIN_ID, Profile, built_in_names, built_in_profile
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.node import AnvilNode
from crashlab_market.backends.anvil.replica import Replica
from crashlab_market.backends.anvil.toolchain import Toolchain, install
from crashlab_market.backends.fork.forking import ForkedChain, forked_chain
from crashlab_market.backends.fork.real import RealChain, RealMarket
from crashlab_market.settings import MarketSettings
from crashlab_market.stage.model import Stage
from crashlab_protos.v1.market_pb2 import MODE_FORK, MODE_REPLICA_ON_FORK, MarketState, World

_MAX_OTHER_CHAINS = 4
"""Of ids that no built-in profile has. The anvil that was used longest ago makes way."""


class AnvilBackend:
    def __init__(self, tools: Toolchain, fork: ForkedChain | None) -> None:
        self.fork = fork
        self.real = fork and RealMarket(fork)
        self._tools = tools
        self._replicas = OrderedDict[int, tuple[Replica, AsyncExitStack]]()
        self._starting = asyncio.Lock()

    async def replica(self, chain: Profile) -> Replica:
        """Contracts read the chain's id, and anvil cannot change it for one call."""
        if chain.id not in self._replicas:
            async with self._starting:
                if chain.id not in self._replicas:
                    await self._start(chain.id)
        self._replicas.move_to_end(chain.id)
        return self._replicas[chain.id][0]

    async def chain(self, world: World, stage: Stage, state: MarketState) -> AnvilChain:
        if world.mode == MODE_FORK:
            assert self.fork and self.real
            funded = await self.real.overlay_of(stage)
            return RealChain(self.fork.node, stage, funded, state.anvil)
        replica = await self.replica(stage.chain)
        node = self.fork.node if self.fork and world.mode == MODE_REPLICA_ON_FORK else replica.node
        return AnvilChain(node, stage, await replica.overlay_of(stage), state.anvil)

    async def aclose(self) -> None:
        while self._replicas:
            await self._replicas.popitem()[1][1].aclose()

    async def _start(self, chain_id: int) -> None:
        built_in = {built_in_profile(name).id for name in built_in_names()}
        others = [each for each in self._replicas if each not in built_in]
        if chain_id not in built_in and len(others) >= _MAX_OTHER_CHAINS:
            await self._replicas.pop(others[0])[1].aclose()
        stack = AsyncExitStack()
        name = "replica" if chain_id == TEST_CHAIN_ID else f"replica-{chain_id}"
        running = AnvilNode.running(name, self._tools.anvil, chain_id)
        node = await stack.enter_async_context(running)
        self._replicas[chain_id] = Replica(node, self._tools.init_code), stack


@asynccontextmanager
async def open_anvil(settings: MarketSettings) -> AsyncIterator[AnvilBackend]:
    tools = await asyncio.to_thread(install, settings)
    async with AsyncExitStack() as stack:
        fork = None
        if settings.fork_url:
            fork = await stack.enter_async_context(forked_chain(settings, tools.anvil))
        backend = await stack.enter_async_context(aclosing(AnvilBackend(tools, fork)))
        await backend.replica(settings.profile)
        yield backend
