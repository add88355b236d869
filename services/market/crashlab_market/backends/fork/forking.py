"""Forking a chain at one block, once the endpoint has shown that it is that chain."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crashlab_evm.profiles import Profile, profile_with_id
from crashlab_kit.errors import StartupError
from crashlab_market.backends.anvil.node import AnvilNode
from crashlab_market.backends.fork.relay import Relay, relaying
from crashlab_market.backends.fork.upstream import Upstream, UpstreamError
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1.market_pb2 import Fork


@dataclass(frozen=True)
class ForkedChain:
    node: AnvilNode
    pin: Fork
    time_s: int


def _number(quantity: Any) -> int:
    try:
        return int(quantity, 16)
    except (TypeError, ValueError):
        raise UpstreamError("does not answer as an Ethereum node does") from None


async def _block(upstream: Upstream, chain: Profile, number: int | None) -> dict[str, Any]:
    if (chain_id := _number(await upstream.read("eth_chainId"))) != chain.real_id:
        other = profile_with_id(chain_id)
        fix = f"Add --chain {other.name}" if other else "Give --chain a profile of that chain"
        raise UpstreamError(f"serves chain {chain_id}, not chain {chain.real_id}. {fix}")
    tag = "latest" if number is None else hex(number)
    block = await upstream.read("eth_getBlockByNumber", tag, False)
    if not isinstance(block, dict):
        head = _number(await upstream.read("eth_blockNumber"))
        raise UpstreamError(f"has no block {number}; its latest is {head}. Check --fork-block")
    return block


async def _check_contracts(relay: Relay, chain: Profile, number: int) -> None:
    needed = {
        chain.dollar.symbol: chain.dollar.address,
        chain.weth.symbol: chain.weth.address,
        "Uniswap's factory": chain.contracts.v3_factory[0],
        "SwapRouter02": chain.contracts.swap_router02[0],
        "QuoterV2": chain.contracts.quoter_v2[0],
    }
    missing = [
        f"{name} ({address})"
        for name, address in needed.items()
        if await relay.read("eth_getCode", address.lower()) == "0x"
    ]
    if missing:
        raise UpstreamError(f"lacks these contracts at block {number}: {', '.join(missing)}")


@asynccontextmanager
async def forked_chain(settings: MarketSettings, binary: Path) -> AsyncIterator[ForkedChain]:
    assert settings.fork_url
    chain = settings.profile
    async with AsyncExitStack() as stack:
        upstream = await stack.enter_async_context(Upstream.connected(settings.fork_url))
        try:
            block = await _block(upstream, chain, settings.fork_block)
            pin = Fork(
                chain_id=chain.real_id,
                block_number=_number(block.get("number")),
                block_hash=f"0x{_number(block.get('hash')):064x}",
            )
            time_s = _number(block.get("timestamp"))
            # No later process will fork the same head, so only a chosen block's reads go to disk.
            file = settings.cache / "forks" / f"{pin.block_hash}.sqlite"
            chosen = settings.fork_block is not None
            relay = await stack.enter_async_context(
                relaying(upstream, block, file if chosen else None)
            )
            await _check_contracts(relay, chain, pin.block_number)
        except UpstreamError as error:
            raise StartupError(str(error)) from None
        options = (
            f"--fork-url={relay.url}",
            f"--fork-block-number={pin.block_number}",
            f"--fork-chain-id={chain.id}",
            "--no-storage-caching",
            "--no-rate-limit",
            "--retries=0",
        )
        node = await stack.enter_async_context(AnvilNode.running("fork", binary, chain.id, options))
        yield ForkedChain(node, pin, time_s)
