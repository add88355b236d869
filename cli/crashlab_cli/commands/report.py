from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from crashlab_cli.terminal import Exit, fail
from crashlab_kit.text import printable

app = typer.Typer()


def _page_path(out: str) -> Path:
    path = Path(out).expanduser()
    is_folder = out.endswith("/") or path.is_dir() or not (path.suffix or path.exists())
    return path / "report.html" if is_folder else path


def _write_whole(path: Path, page: str) -> None:
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        path.write_text(page, "utf-8")
        return
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=real.parent) as drafts:
        draft = Path(drafts, real.name)
        draft.write_text(page, "utf-8")
        draft.replace(real)


@app.command()
def report(
    file: Annotated[Path, typer.Argument(help="A results.json, or the folder that holds one.")],
    out: Annotated[
        str | None,
        typer.Option(
            help="The page to write, or a folder for it.",
            metavar="PATH",
            show_default="report.html beside it",
        ),
    ] = None,
) -> None:
    """Draw a results.json as one page that opens offline, and print the page's path."""
    from crashlab_cli.failures import explaining_failures
    from crashlab_reports.html import report_html
    from crashlab_reports.result_files import read_results, results_file

    file = results_file(file)
    with explaining_failures():
        page = report_html(read_results(file))
    path = _page_path(out or str(file.parent))
    try:
        if path.exists() and path.samefile(file):
            fail(f"The page would replace {file}. Choose another --out.", Exit.WRONG_CALL)
        _write_whole(path, page)
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.", Exit.WRONG_CALL)
    print(printable(str(path)))
