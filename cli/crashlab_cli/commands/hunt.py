from pathlib import Path
from typing import Annotated

import typer

from crashlab_cli.agent_options import HOW, MakeRequest, option, with_agent_options
from crashlab_cli.options import LAST_SEED
from crashlab_cli.terminal import Exit, fail
from crashlab_cli.withdrawal import DEFAULT_OUT, WithdrawingCommand

app = typer.Typer()

_BUDGET = "Budget"
_DEFAULT_RUNS = 200


@app.command(cls=WithdrawingCommand)
@with_agent_options
def hunt(
    *,
    runs: Annotated[
        int | None,
        option(_BUDGET, "N", f"The most runs to make. By default {_DEFAULT_RUNS}.", min=1),
    ] = None,
    minutes: Annotated[float | None, option(_BUDGET, "N", "The longest to go on.")] = None,
    seed: Annotated[
        int, option(_BUDGET, "N", "The same seed makes the same cases.", min=0, max=LAST_SEED)
    ] = 0,
    out: Annotated[Path, option(HOW, "DIR", "Where the results and found/ go.")] = DEFAULT_OUT,
    make_request: MakeRequest,
) -> None:
    """Combine hazards until your agent fails, then shrink each failure to a scenario file.

    For example: crashlab hunt --rpc -- node bot.js

    Exit status: 0 nothing found, 1 your agent failed, 2 wrong call, 3 the lab failed.
    """
    if minutes is not None and not 0 < minutes < float("inf"):
        fail("--minutes takes a number above 0.", Exit.WRONG_CALL)

    from crashlab_cli.failures import explaining_failures
    from crashlab_cli.hunting import hunt_for_failures
    from crashlab_lab.folder import Folder
    from crashlab_lab.hunt.trying import Budget

    folder = Folder(out)
    with explaining_failures(), folder.taken(None):
        request = make_request(seeds=range(1), only=None, skip_llm=False, out_again=folder.again)
        budget = Budget(runs or (None if minutes else _DEFAULT_RUNS), minutes and 60 * minutes)
        status = hunt_for_failures(request, budget, seed, folder)
    raise typer.Exit(status)
