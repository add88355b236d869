from typing import Annotated

import typer

from crashlab_cli.options import LAST_SEED, with_settings
from crashlab_cli.terminal import run_async
from crashlab_lab.mcp.guard.settings import GuardSettings
from crashlab_market.settings import MarketSettings

app = typer.Typer(name="mcp", help="Serve tools to an MCP client over stdio.", no_args_is_help=True)


@app.command()
@with_settings
def run(
    *,
    scenario: Annotated[
        str, typer.Option(metavar="ID", help="An id, or a TOML file.")
    ] = "swap-deep",
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="By default, the scenario's first.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=LAST_SEED, help="0 is as written.")] = 0,
    twin: Annotated[bool, typer.Option("--twin", help="Switch the hazards off.")] = False,
    policy: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A limit, such as quoteTtlSeconds=600."),
    ] = None,
    agent_name: Annotated[str, typer.Option(metavar="NAME", help="For the report.")] = "mcp",
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Use this deployment, with CRASHLAB_API_KEY."),
    ] = None,
    markets: MarketSettings,
) -> None:
    """Serve one run's tools, to test a chat agent. Its last call is answered with the score."""
    from crashlab import RunOptions
    from crashlab_cli.failures import explaining_failures
    from crashlab_lab.mcp.run.main import serve_run
    from crashlab_lab.request import items, read_policy

    with explaining_failures():
        limits = read_policy(items("--policy", policy))
        options = RunOptions(
            task=task, seed=seed, twin=twin, policy=limits, agent_name=agent_name, blind=True
        )
        serve_run(scenario, options, url, markets)


@app.command()
@with_settings
def guard(settings: GuardSettings) -> None:
    """Serve the guard's checks of stock tokens, read from a chain."""
    from crashlab_lab.mcp.guard.server import serve

    run_async(serve(settings))
