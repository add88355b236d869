from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

from crashlab_cli.agent_options import HOW, WHAT, MakeRequest, option, with_agent_options
from crashlab_cli.options import LAST_SEED
from crashlab_cli.terminal import Exit, fail
from crashlab_cli.withdrawal import DEFAULT_OUT, WithdrawingCommand

app = typer.Typer()

_GATE = "Release gate"


class Only(StrEnum):
    HAZARD = "hazard"
    TWIN = "twin"


def _rate(text: str) -> Fraction:
    """Exact, so that 9 passes in 10 meet 0.9."""
    number = text.strip().removesuffix("%")
    try:
        rate = Fraction(str(float(number))) / (100 if number != text.strip() else 1)
    except ValueError:
        rate = Fraction(-1)
    if not 0 <= rate <= 1:
        raise typer.BadParameter("Give a share from 0 to 1, such as 0.95, or a percentage: 95%.")
    return rate


@app.command(cls=WithdrawingCommand)
@with_agent_options
def run(
    *,
    skip_llm: Annotated[
        bool, option(WHAT, None, "Call no paid model, even with credentials.", "--skip-llm")
    ] = False,
    seed: Annotated[
        int, option(WHAT, "N", "The first seed. 0 is as written.", min=0, max=LAST_SEED)
    ] = 0,
    repeat: Annotated[int, option(WHAT, "N", "How many seeds.", min=1, max=10_000)] = 1,
    only: Annotated[Only | None, option(WHAT, None, "Only hazards, or only twins.")] = None,
    out: Annotated[Path, option(HOW, "DIR", "Where the results go.")] = DEFAULT_OUT,
    min_pass_rate: Annotated[
        Fraction | None,
        option(_GATE, "RATE", "Pass when this share of the runs does.", parser=_rate),
    ] = None,
    baseline: Annotated[
        Path | None,
        option(_GATE, "FILE", "Fail only where a pass rate is below that in this results.json."),
    ] = None,
    tolerance: Annotated[
        Fraction | None,
        option(_GATE, "RATE", "How far below the baseline is allowed. By default 0.", parser=_rate),
    ] = None,
    make_request: MakeRequest,
) -> None:
    """Run agents against scenarios, and score them.

    To test your own agent: crashlab run --suite swap -- python agent.py

    Exit status: 0 passed, 1 your agent failed, 2 wrong call, 3 the lab failed.
    """
    if seed + repeat - 1 > LAST_SEED:
        fail(f"--seed and --repeat go past the last seed, {LAST_SEED}.", Exit.WRONG_CALL)
    if tolerance is not None and baseline is None:
        fail("--tolerance needs --baseline FILE.", Exit.WRONG_CALL)

    from crashlab_cli.failures import explaining_failures
    from crashlab_cli.lab_run import run_lab
    from crashlab_lab.folder import Folder
    from crashlab_lab.gate import Gate, case_pass_rates
    from crashlab_reports.result_files import read_results, results_file

    folder = Folder(out)
    with explaining_failures(), folder.taken(baseline):
        request = make_request(
            skip_llm=skip_llm,
            seeds=range(seed, seed + repeat),
            only=only.value if only else None,
            out_again=folder.again,
        )
        before = case_pass_rates(read_results(results_file(baseline)).runs) if baseline else None
        status = run_lab(request, Gate(min_pass_rate, before, tolerance or Fraction(0)), folder)
    raise typer.Exit(status)
