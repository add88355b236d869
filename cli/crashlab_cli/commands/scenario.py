import asyncio
import json
from pathlib import Path
from typing import Annotated

import typer

from crashlab_cli.options import LAST_SEED
from crashlab_cli.terminal import Exit, err, fail, out
from crashlab_kit.errors import ServiceError
from crashlab_kit.text import printable

scenario = typer.Typer(help="Write and check your own scenarios.", no_args_is_help=True)
app = typer.Typer()
app.add_typer(scenario, name="scenario")


@scenario.command()
def new(
    file: Annotated[Path, typer.Argument(help="The file to write, such as my-pool.toml.")],
    like: Annotated[
        str | None, typer.Option("--from", help="Start from this built-in scenario.")
    ] = None,
) -> None:
    """Write a scenario file to edit."""
    from crashlab_host.scenario_files import first_draft

    file = file if file.suffix == ".toml" else Path(f"{file}.toml")
    try:
        text = first_draft(file.stem, like)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as written:
            written.write(text)
    except ServiceError as error:
        fail(error.message, Exit.WRONG_CALL)
    except OSError as error:
        fail(f"{file} was not written: {error.strerror}.", Exit.WRONG_CALL)
    out.print(printable(f"Wrote {file}. Edit it, then run `crashlab scenario check` on it."))


@scenario.command()
def check(
    files: Annotated[list[Path], typer.Argument(help="Scenario files.")],
    seed: Annotated[int, typer.Option(min=0, max=LAST_SEED, help="Show this seed's market.")] = 0,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print each file's id, tasks and twin as a JSON line.")
    ] = False,
) -> None:
    """Report a file's mistakes, or show the market that it stages and what an agent should do."""
    from crashlab_host.preview import preview
    from crashlab_host.scenario_files import catalogued

    sound = True
    for file in files:
        try:
            if as_json:
                print(json.dumps(catalogued(file)[1]))
            else:
                out.print(printable(asyncio.run(preview(file, seed))), soft_wrap=True)
        except ServiceError as error:
            err.print(printable(error.message), style="red", soft_wrap=True)
            sound = False
    raise typer.Exit(Exit.OK if sound else Exit.WRONG_CALL)
