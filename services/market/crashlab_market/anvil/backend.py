"""The anvil back end, put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from async_lru import alru_cache

from crashlab_market.anvil.chain import AnvilChain
from crashlab_market.anvil.fork import ForkedChain, forked_chain
from crashlab_market.anvil.lending import lending_drill
from crashlab_market.anvil.node import Node
from crashlab_market.anvil.real import RealChain, RealMarket
from crashlab_market.anvil.replica import Replica
from crashlab_market.anvil.toolchain import install
from crashlab_market.settings import MarketSettings
from crashlab_market.stage import Stage
from crashlab_protos.v1.market_pb2 import (
    MODE_FORK,
    MODE_REPLICA_ON_FORK,
    LendingRow,
    MarketState,
    World,
)


class AnvilBackend:
    def __init__(self, node: Node, replica: Replica, fork: ForkedChain | None) -> None:
        self._node = node
        self._replica = replica
        self.fork = fork
        self.real = fork and RealMarket(fork)
        self.lending_drill = alru_cache(maxsize=1)(self._lending_drill)

    async def chain(self, world: World, stage: Stage, state: MarketState) -> AnvilChain:
        if world.mode == MODE_FORK:
            assert self.fork and self.real
            funded = await self.real.overlay_of(stage)
            return RealChain(self.fork.node, stage, funded, state.anvil)
        node = self.fork.node if self.fork and world.mode == MODE_REPLICA_ON_FORK else self._node
        return AnvilChain(node, stage, await self._replica.overlay_of(stage), state.anvil)

    async def _lending_drill(self) -> list[LendingRow]:
        return await lending_drill(self._node, self._replica)


@asynccontextmanager
async def open_anvil(settings: MarketSettings) -> AsyncIterator[AnvilBackend]:
    tools = await asyncio.to_thread(install, settings)
    async with AsyncExitStack() as stack:
        fork = None
        if settings.fork_url:
            fork = await stack.enter_async_context(forked_chain(settings, tools.anvil))
        node = await stack.enter_async_context(Node.running("replica", tools.anvil))
        yield AnvilBackend(node, await Replica.deployed(node, tools.init_code), fork)
