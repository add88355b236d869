import typer

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import out, run_async
from crashlab_kit.text import printable
from crashlab_market.settings import ToolchainSettings

app = typer.Typer()


@app.command()
@with_settings
def setup(*, toolchain: ToolchainSettings) -> None:
    """Fetch anvil and Uniswap's bytecode now, which --market anvil would do on first use."""
    from crashlab_host.toolchain import installed_anvil

    anvil = run_async(installed_anvil(toolchain))
    ready = f"Ready: {anvil} runs, and Uniswap's bytecode is in {toolchain.cache}."
    out.print(printable(ready), soft_wrap=True)
