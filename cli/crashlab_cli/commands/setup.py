import typer

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import out, printable, run_async
from crashlab_market.settings import ToolchainSettings

app = typer.Typer()


@app.command()
@with_settings
def setup(*, toolchain: ToolchainSettings) -> None:
    """Fetch anvil and Uniswap's bytecode now, which --market anvil would do on first use."""
    from crashlab_market.anvil.process import Anvil
    from crashlab_market.anvil.toolchain import install

    async def proven() -> str:
        anvil = await Anvil.start(install(toolchain).anvil, ["--port=0", "--accounts=0"])
        try:
            return str(await anvil.request("web3_clientVersion"))
        finally:
            await anvil.stop()

    ready = f"Ready: {run_async(proven())} runs, and Uniswap's bytecode is in {toolchain.cache}."
    out.print(printable(ready), soft_wrap=True)
