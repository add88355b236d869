from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crashlab_cli.terminal import Exit, fail, printable

if TYPE_CHECKING:
    from crashlab_kit.results import Results

app = typer.Typer()


def _read(file: Path) -> "Results":
    import json

    from pydantic import ValidationError

    from crashlab_kit.results import Results

    try:
        return Results.model_validate(json.loads(file.read_bytes()))
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.", Exit.WRONG_CALL)
    except ValidationError as error:
        problems = (
            f"\n  {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}"
            for problem in error.errors()[:5]
        )
        fail(f"{file} is not a results.json:{''.join(problems)}", Exit.WRONG_CALL)
    except (ValueError, RecursionError) as error:
        fail(f"{file} is not valid JSON: {error}.", Exit.WRONG_CALL)


@app.command()
def report(
    file: Annotated[Path, typer.Argument(help="A results.json, or the folder that holds one.")],
    out: Annotated[
        Path | None, typer.Option(help="The page to write.", show_default="report.html beside it")
    ] = None,
) -> None:
    """Draw a results.json as one page that opens offline, and print the page's path."""
    from crashlab_gateway.views import report_html

    file = file / "results.json" if file.is_dir() else file
    page = report_html(_read(file))
    out = out or file.parent
    out = out / "report.html" if out.is_dir() else out
    try:
        if out.exists() and out.samefile(file):
            fail(f"The page would replace {file}. Choose another --out.", Exit.WRONG_CALL)
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(page, "utf-8")
    except OSError as error:
        fail(f"Cannot write {out}: {error.strerror}.", Exit.WRONG_CALL)
    print(printable(str(out)))
