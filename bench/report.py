"""Results as Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from bench.measuring import Figure, Line


def markdown(results: Sequence[Line | Figure]) -> str:
    lines = [_line(each) for each in results if isinstance(each, Line)]
    figures = [_figure(each) for each in results if isinstance(each, Figure)]
    parts = [
        _table(["What", "Figure", "Baseline", "", "Ratio", "Target", "Result"], lines),
        _table(["What", "Figure"], figures),
        _hardware(),
    ]
    return "\n\n".join(filter(None, parts))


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
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])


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
