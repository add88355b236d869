"""Fetching anvil and Uniswap's bytecode ahead of need."""

from crashlab_market.backends.anvil.process import Anvil
from crashlab_market.backends.anvil.toolchain import install
from crashlab_market.settings import ToolchainSettings


async def installed_anvil(toolchain: ToolchainSettings) -> str:
    """Gives anvil's version, which shows that it runs on this machine."""
    anvil = await Anvil.start(install(toolchain).anvil, ["--port=0", "--accounts=0"])
    try:
        return str(await anvil.request("web3_clientVersion"))
    finally:
        await anvil.stop()
