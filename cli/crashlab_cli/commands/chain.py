from typing import Annotated

import typer

from crashlab_cli.options import LAST_SEED, with_settings
from crashlab_cli.terminal import run_async
from crashlab_market.settings import ChainSettings

app = typer.Typer()


@app.command()
@with_settings
def chain(
    *,
    scenario: Annotated[
        str, typer.Option(metavar="ID|FILE", help="A built-in scenario, or a .toml file.")
    ],
    task: Annotated[str, typer.Option(metavar="ID", help="The task whose wallet to stage.")] = "",
    seed: Annotated[int, typer.Option(min=0, max=LAST_SEED, help="Varies the scenario.")] = 0,
    twin: Annotated[bool, typer.Option("--twin", help="Stage its harmless twin.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8545,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
    settings: ChainSettings,
) -> None:
    """Keep a plain anvil running with a scenario staged, for web3.py, viem or cast."""
    from crashlab_host.staged_chain import keep_running
    from crashlab_protos.v1.market_pb2 import WorldChoice

    choice = WorldChoice(scenario=scenario, task=task, seed=seed, twin=twin)
    run_async(keep_running(choice, port, settings, as_json=as_json))
