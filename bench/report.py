"""Results as Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from bench.measuring import Figure, Line

_OF_LINES = "What", "Figure", "Baseline", "", "Ratio", "Target", "Result"
_OF_FIGURES = "What", "Figure"


def markdown(results: Sequence[Line | Figure]) -> str:
    lines = [_line(each) for each in results if isinstance(each, Line)]
    figures = [_figure(each) for each in results if isinstance(each, Figure)]
    parts = [
        _table(_OF_LINES, lines),
        _table(_OF_FIGURES, figures),
        _hardware(),
    ]
    return "\n\n".join(filter(None, parts))


def refreshed(page: str, results: Sequence[Line | Figure]) -> str:
    """A page whose rows hold these results, each in place of the row of the same name."""
    rows = page.split("\n")
    for result in results:
        cells = _line(result) if isinstance(result, Line) else _figure(result)
        named = [at for at, row in enumerate(rows) if row.startswith(f"| {result.what} |")]
        if named:
            rows[named[0]] = _row(cells)
        else:
            heading = rows.index(_row(_OF_LINES if isinstance(result, Line) else _OF_FIGURES))
            rows.insert(rows.index("", heading), _row(cells))
    return "\n".join(rows)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _line(line: Line) -> list[str]:
    return [
        line.what,
        _quantity(line.measured.figure, line.unit),
        line.against,
        _quantity(line.measured.baseline, line.unit),
        f"{line.measured.ratio:.2f}×",
        str(line.target),
        "met" if line.is_met else "**missed**",
    ]


def _figure(figure: Figure) -> list[str]:
    return [figure.what, _quantity(figure.value, figure.unit)]


def _quantity(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _table(heading: Sequence[str], rows: Sequence[Iterable[str]]) -> str:
    if not rows:
        return ""
    return "\n".join(map(_row, [heading, ["---"] * len(heading), *rows]))


def _hardware() -> str:
    memory_gib = psutil.virtual_memory().total / 2**30
    return (
        f"Hardware: {_processor()}, {os.cpu_count()} cores, {memory_gib:.0f} GiB; "
        f"{platform.system()}, Python {platform.python_version()}."
    )


def _processor() -> str:
    described = Path("/proc/cpuinfo")
    for line in described.read_text().splitlines() if described.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
