"""report.html: a lab run's results as one file, with no script and nothing to fetch."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

from crashlab_reports.html.board import Board
from crashlab_reports.html.rendering import Renderer
from crashlab_reports.results import Attribution, Check, Results, Run

_PAGES = Renderer()


@dataclass
class GuiltyLine:
    """A line of an agent's source, and the checks that it failed."""

    failures: list[tuple[Run, Check, Attribution]] = field(default_factory=list)

    @property
    def cases(self) -> list[tuple[Run, Check]]:
        """The first failure in each scenario and task."""
        firsts: dict[tuple[str, str], tuple[Run, Check]] = {}
        for run, check, _ in self.failures:
            firsts.setdefault((run.scenario_id, run.task_id), (run, check))
        return list(firsts.values())


def _guilty_lines(runs: Iterable[Run]) -> list[GuiltyLine]:
    lines: dict[tuple[object, ...], GuiltyLine] = defaultdict(GuiltyLine)
    for run in runs:
        for check in run.failed_checks[:1]:  # Later failures mostly follow from the first.
            site = check.attribution or run.attribution
            if site and site.file:
                lines[run.agent_id, site.file, site.line].failures.append((run, check, site))
    return sorted(lines.values(), key=lambda line: -len(line.cases))


def report_html(results: Results) -> str:
    style = _PAGES.static_text("base.css", "board.css", "report.css")
    board = Board(results)
    anchors = {id(run): f"run-{number}" for number, run in enumerate(results.runs, 1)}
    return _PAGES.render(
        "report/report.html",
        results=results,
        board=board,
        guilty_lines=_guilty_lines(results.runs),
        anchor=lambda run: anchors[id(run)],
        link=lambda side: f"#{anchors[id(side.telling_run)]}",
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        icon=f"data:image/svg+xml,{quote(_PAGES.static_text('icon.svg'))}",
    )
