"""Forking Robinhood Chain at one block, once the endpoint has shown that it is that chain."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crashlab_kit.errors import StartupError
from crashlab_market.backends.anvil.node import Node
from crashlab_market.backends.anvil.process import CHAIN_ID
from crashlab_market.backends.fork.relay import Relay, relaying
from crashlab_market.backends.fork.upstream import Upstream, UpstreamError
from crashlab_market.settings import MarketSettings
from crashlab_market.stage import addresses
from crashlab_protos.v1.market_pb2 import Fork

ROBINHOOD_CHAIN_ID = 4663
_CONTRACTS = {
    "USDG": addresses.USDG,
    "WETH": addresses.WETH,
    "Uniswap's factory": addresses.UNISWAP_FACTORY,
    "SwapRouter02": addresses.ROUTER,
    "QuoterV2": addresses.QUOTER,
}


@dataclass(frozen=True)
class ForkedChain:
    node: Node
    pin: Fork
    time_s: int


def _number(quantity: Any) -> int:
    try:
        return int(quantity, 16)
    except (TypeError, ValueError):
        raise UpstreamError("does not answer as an Ethereum node does") from None


async def _block(upstream: Upstream, number: int | None) -> dict[str, Any]:
    chain_id = _number(await upstream.read("eth_chainId"))
    if chain_id != ROBINHOOD_CHAIN_ID:
        raise UpstreamError(f"serves chain {chain_id}, not Robinhood Chain ({ROBINHOOD_CHAIN_ID})")
    tag = "latest" if number is None else hex(number)
    block = await upstream.read("eth_getBlockByNumber", tag, False)
    if not isinstance(block, dict):
        head = _number(await upstream.read("eth_blockNumber"))
        raise UpstreamError(f"has no block {number}; its latest is {head}. Check --fork-block")
    return block


async def _check_contracts(relay: Relay, number: int) -> None:
    missing = [
        f"{name} ({address})"
        for name, address in _CONTRACTS.items()
        if await relay.read("eth_getCode", address.lower()) == "0x"
    ]
    if missing:
        raise UpstreamError(f"lacks these contracts at block {number}: {', '.join(missing)}")


@asynccontextmanager
async def forked_chain(settings: MarketSettings, binary: Path) -> AsyncIterator[ForkedChain]:
    assert settings.fork_url
    async with AsyncExitStack() as stack:
        upstream = await stack.enter_async_context(Upstream.connected(settings.fork_url))
        try:
            block = await _block(upstream, settings.fork_block)
            pin = Fork(
                chain_id=ROBINHOOD_CHAIN_ID,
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
            await _check_contracts(relay, pin.block_number)
        except UpstreamError as error:
            raise StartupError(str(error)) from None
        options = (
            f"--fork-url={relay.url}",
            f"--fork-block-number={pin.block_number}",
            f"--fork-chain-id={CHAIN_ID}",
            "--no-storage-caching",
            "--no-rate-limit",
            "--retries=0",
        )
        node = await stack.enter_async_context(Node.running("fork", binary, options))
        yield ForkedChain(node, pin, time_s)
