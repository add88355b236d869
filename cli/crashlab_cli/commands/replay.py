from pathlib import Path
from typing import Annotated

import typer

from crashlab_cli.options import with_settings
from crashlab_cli.terminal import run_async
from crashlab_market.settings import MarketSettings

app = typer.Typer()


@app.command()
@with_settings
def replay(
    file: Annotated[Path, typer.Argument(help="A run's report, or a results.json for all runs.")],
    *,
    markets: MarketSettings,
) -> None:
    """Make a saved run's calls again, and confirm the same fills, verdict and score.

    Exit status: 0 the same, 1 different, 2 wrong call, 3 the lab failed.
    """
    from crashlab_cli.failures import explaining_failures
    from crashlab_cli.replaying import replay_all
    from crashlab_lab.replay.script import read_scripts
    from crashlab_reports.result_files import results_file

    with explaining_failures():
        raise typer.Exit(run_async(replay_all(read_scripts(results_file(file)), markets)))
