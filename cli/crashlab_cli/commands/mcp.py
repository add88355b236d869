import typer

from crashlab_cli.mcp_guard.settings import GuardSettings
from crashlab_cli.options import with_settings
from crashlab_cli.terminal import run_async

app = typer.Typer(name="mcp", help="Serve tools to an MCP client over stdio.", no_args_is_help=True)


@app.command()
@with_settings
def guard(settings: GuardSettings) -> None:
    """Serve the guard's checks of stock tokens, read from a chain."""
    from crashlab_cli.mcp_guard.server import serve

    run_async(serve(settings))
