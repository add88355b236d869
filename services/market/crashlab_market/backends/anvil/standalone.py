"""A plain anvil with a stage written into it, for clients that mine their own transactions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from crashlab_market.backends.anvil.overlay import Overlay
from crashlab_market.backends.anvil.process import FIRST_BLOCK, Anvil
from crashlab_market.stage import addresses

WALLET = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266"
WALLET_KEY = "0xac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80"
"""Anvil's first development account, whose key everyone knows."""

_ISSUERS_WEI = 10**24


@asynccontextmanager
async def staged_anvil(
    binary: Path, overlay: Overlay, time_s: int, port: int
) -> AsyncIterator[Anvil]:
    genesis = f"--number={FIRST_BLOCK - 1}", f"--timestamp={time_s - 1}"
    anvil = await Anvil.start(binary, (f"--port={port}", *genesis, "--accounts=1"))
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
        await anvil.request("anvil_setBlockTimestampInterval", 1)
        # Until a block is mined, calls do not see the genesis block's time.
        await anvil.request("evm_mine")
        yield anvil
    finally:
        await anvil.stop()
