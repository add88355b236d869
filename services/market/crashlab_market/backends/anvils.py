"""The anvil back end, put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.backends.anvil.node import Node
from crashlab_market.backends.anvil.replica import Replica
from crashlab_market.backends.anvil.toolchain import install
from crashlab_market.backends.fork.forking import ForkedChain, forked_chain
from crashlab_market.backends.fork.real import RealChain, RealMarket
from crashlab_market.settings import MarketSettings
from crashlab_market.stage.model import Stage
from crashlab_protos.v1.market_pb2 import (
    MODE_FORK,
    MODE_REPLICA_ON_FORK,
    MarketState,
    World,
)


class AnvilBackend:
    def __init__(self, node: Node, replica: Replica, fork: ForkedChain | None) -> None:
        self.node = node
        self.replica = replica
        self.fork = fork
        self.real = fork and RealMarket(fork)

    async def chain(self, world: World, stage: Stage, state: MarketState) -> AnvilChain:
        if world.mode == MODE_FORK:
            assert self.fork and self.real
            funded = await self.real.overlay_of(stage)
            return RealChain(self.fork.node, stage, funded, state.anvil)
        node = self.fork.node if self.fork and world.mode == MODE_REPLICA_ON_FORK else self.node
        return AnvilChain(node, stage, await self.replica.overlay_of(stage), state.anvil)


@asynccontextmanager
async def open_anvil(settings: MarketSettings) -> AsyncIterator[AnvilBackend]:
    tools = await asyncio.to_thread(install, settings)
    async with AsyncExitStack() as stack:
        fork = None
        if settings.fork_url:
            fork = await stack.enter_async_context(forked_chain(settings, tools.anvil))
        node = await stack.enter_async_context(Node.running("replica", tools.anvil))
        yield AnvilBackend(node, await Replica.deployed(node, tools.init_code), fork)
