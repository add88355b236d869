from pathlib import Path
from typing import Annotated

import typer

from crashlab_cli.terminal import Exit, fail
from crashlab_kit.text import printable

app = typer.Typer()


@app.command()
def report(
    file: Annotated[Path, typer.Argument(help="A results.json, or the folder that holds one.")],
    out: Annotated[
        Path | None, typer.Option(help="The page to write.", show_default="report.html beside it")
    ] = None,
) -> None:
    """Draw a results.json as one page that opens offline, and print the page's path."""
    from crashlab_cli.failures import explaining_failures
    from crashlab_reports.html import report_html
    from crashlab_reports.saved import read_results, results_file

    file = results_file(file)
    with explaining_failures():
        page = report_html(read_results(file))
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
