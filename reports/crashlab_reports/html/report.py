"""report.html: a lab run's results as one file, with no script and nothing to fetch."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from itertools import groupby
from urllib.parse import quote

from markupsafe import Markup

from crashlab_reports.html.board import Board
from crashlab_reports.html.formats import last_lines
from crashlab_reports.html.rendering import Renderer
from crashlab_reports.results import Action, Results, Run
from crashlab_reports.ruling import Opening, word_for

_PAGES = Renderer()

# The page must open quickly and fit an artifact store, however many runs it holds.
_FULL_PANELS_BYTES = 7_000_000
_ALL_OUTPUT_CHARS = 1_000_000
_FEWEST_OUTPUT_CHARS, _MOST_OUTPUT_CHARS, _OUTPUT_LINES = 500, 12_000, 200
_STEPS_AT_EACH_END, _STEPS_AROUND_A_FAILURE = 25, 6


def _telling_steps(run: Run) -> list[Action | int]:
    """A long run's first and last, and those around a failure. A number stands for the others."""
    blamed = {check.event_seq for check in run.failed_checks}
    guilty = [place for place, action in enumerate(run.actions) if action.seq in blamed]

    def tells(step: tuple[int, Action]) -> bool:
        is_inner = _STEPS_AT_EACH_END <= step[0] < len(run.actions) - _STEPS_AT_EACH_END
        return not is_inner or any(abs(step[0] - at) <= _STEPS_AROUND_A_FAILURE for at in guilty)

    steps: list[Action | int] = []
    for is_shown, group in groupby(enumerate(run.actions), tells):
        actions = [action for _, action in group]
        steps += actions if is_shown else [len(actions)]
    return steps


def _most_wanted_first(results: Results, opening: Opening, board: Board) -> list[Run]:
    """Those that a cause or a cell of the grid leads to, and then the other failures."""
    of_causes = [case[0] for cause in opening.causes for case in cause.cases]
    wanted = (*of_causes, *board.telling_runs, *sorted(results.runs, key=lambda run: run.passed))
    return list({id(run): run for run in wanted}.values())


def _panels(results: Results, runs: Sequence[Run], anchors: Mapping[int, str]) -> dict[int, Markup]:
    prompts = {task.id: task.prompt for task in results.tasks}
    summaries = {each.id: [each.summary] for each in results.scenarios if each.summary}
    share = _ALL_OUTPUT_CHARS // max(1, len(runs))
    output_chars = min(_MOST_OUTPUT_CHARS, max(_FEWEST_OUTPUT_CHARS, share))
    panels, spent_bytes = {}, 0
    for run in runs:
        # A file of 0.1.0 describes each scenario and task only as it was written.
        is_as_written = not (run.seed or run.twin)
        panel = _PAGES.render(
            "report/run.html",
            run=run,
            anchor=anchors[id(run)],
            is_brief=spent_bytes > _FULL_PANELS_BYTES,
            prompt=run.prompt or (is_as_written and prompts.get(run.task_id)),
            what_was_staged=run.staged or (is_as_written and summaries.get(run.scenario_id)),
            steps=_telling_steps(run),
            output=last_lines(run.output or "", _OUTPUT_LINES, output_chars),
        )
        spent_bytes += len(panel.encode())
        panels[id(run)] = Markup(panel)
    return panels


def report_html(results: Results) -> str:
    style = _PAGES.static_text("base.css", "board.css", "run-parts.css", "report.css")
    board, opening = Board(results), Opening(results)
    anchors = {id(run): f"run-{number}" for number, run in enumerate(results.runs, 1)}
    panels = _panels(results, _most_wanted_first(results, opening, board), anchors)
    return _PAGES.render(
        "report/report.html",
        results=results,
        board=board,
        opening=opening,
        word_for=word_for,
        panel=lambda run: panels[id(run)],
        anchor=lambda run: anchors[id(run)],
        link=lambda side: f"#{anchors[id(side.telling_run)]}",
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        icon=f"data:image/svg+xml,{quote(_PAGES.static_text('icon.svg'))}",
    )
