"""A plain anvil with a stage written into it, for clients that mine their own transactions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from crashlab_market.backends.anvil.overlay import Overlay
from crashlab_market.backends.anvil.process import FIRST_BLOCK, Anvil
from crashlab_market.stage import addresses
from crashlab_market.stage.model import Stage

WALLET_KEY = "0xac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80"
"""That of anvil's first development account, which everyone knows."""

_ISSUERS_WEI = 10**24


@asynccontextmanager
async def staged_anvil(
    binary: Path, stage: Stage, overlay: Overlay, port: int
) -> AsyncIterator[Anvil]:
    chain = stage.chain
    options = (
        f"--port={port}",
        f"--chain-id={chain.id}",
        f"--number={FIRST_BLOCK - 1}",
        f"--timestamp={stage.time_s - chain.block_seconds}",
        f"--block-base-fee-per-gas={chain.base_fee_wei}",
        f"--accounts={0 if chain.is_real else 1}",
    )
    anvil = await Anvil.start(binary, options)
    try:
        await anvil.request("anvil_setLoggingEnabled", False)
        for address, account in overlay.items():
            await anvil.request("anvil_setCode", address, account["code"])
            await anvil.request("anvil_setNonce", address, hex(account["nonce"]))
            await anvil.request("anvil_setBalance", address, account["balance"])
            for slot, value in account["state"].items():
                await anvil.request("anvil_setStorageAt", address, slot, value)
        await anvil.request("anvil_setBalance", addresses.ISSUER, hex(_ISSUERS_WEI))
        await anvil.request("anvil_impersonateAccount", addresses.ISSUER)
        # Otherwise the market would age with the wall clock, and its feeds go stale.
        await anvil.request("anvil_setBlockTimestampInterval", chain.block_seconds)
        # Until a block is mined, calls do not see the genesis block's time.
        await anvil.request("evm_mine")
        yield anvil
    finally:
        await anvil.stop()
