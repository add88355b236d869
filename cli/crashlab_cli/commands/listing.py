import json
from typing import Annotated

import typer

from crashlab_cli.options import with_settings
from crashlab_market.settings import MarketSettings

app = typer.Typer()


@app.command("list")
@with_settings
def list_all(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    url: Annotated[str | None, typer.Option(help="Ask this deployment.")] = None,
    *,
    markets: MarketSettings,
) -> None:
    """List the suites, scenarios, tasks and built-in agents."""
    from crashlab_cli.failures import explaining_failures
    from crashlab_cli.listing import listing, show_listing
    from crashlab_lab.agents.catalogue import built_in_agents
    from crashlab_lab.connection import connect, fetch_catalogue

    with explaining_failures():
        with connect(url, markets) as client:
            scenarios = fetch_catalogue(client)
        found = listing(scenarios, built_in_agents())
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        show_listing(found)
