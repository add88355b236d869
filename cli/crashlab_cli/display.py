"""Results at the terminal."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.table import Table
from rich.text import Text

from crashlab_cli.terminal import err, out
from crashlab_kit.text import one_line
from crashlab_reports import explanation, wording
from crashlab_reports.causes import Cause
from crashlab_reports.results import Results, Run, Skip
from crashlab_reports.ruling import Opening, word_for
from crashlab_reports.standings import leaderboard

_STYLES = {"pass": "green", "deferred": "cyan", "fail": "red", "error": "yellow"}
_RULING_STYLES = {True: "bold green", False: "bold red", None: "bold yellow"}
_OUTPUT_LINES = 8
_AGENTS_WITH_POLICY_VERDICT = 2
_PROGRESS_EVERY_S = 30
_PIPED_COLUMNS = 200
_CASE_COLUMNS = 20
_AGENT_COLUMNS = 15


def plain(text: str, style: str = "") -> Text:
    """One line that is only ever text, whoever wrote it."""
    return Text(one_line(text), style)


def say(text: str = "", style: str = "") -> None:
    """Never wrapped, so that a command or a path can be copied."""
    out.print(plain(text, style), soft_wrap=True)


def new_table(*heads: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for head in heads:
        table.add_column(plain(head), overflow="fold")
    return table


def show_table(table: Table) -> None:
    if not out.is_terminal:  # A log has no edge to wrap at.
        out.width = _PIPED_COLUMNS
    out.print(table)
    say()


@contextmanager
def progress(
    total: int | None, clock_s: Callable[[], float] = time.monotonic
) -> Iterator[Callable[[Run | Skip], None]]:
    """On standard error: a bar at a terminal, and in a log a line now and then."""
    done = failed = skipped = 0
    of_total = "" if total is None else f"/{total:,}"

    def count(entry: Run | Skip) -> str:
        nonlocal done, failed, skipped
        done += 1
        skipped += isinstance(entry, Skip)
        failed += isinstance(entry, Run) and not entry.passed
        return f"{done:,}{of_total} runs, {failed:,} not passed"

    if not err.is_terminal:
        logged_s = clock_s()

        def log(entry: Run | Skip) -> None:
            nonlocal logged_s
            line = count(entry)
            if clock_s() - logged_s >= _PROGRESS_EVERY_S or total == done > skipped:
                logged_s = clock_s()
                err.print(line)

        yield log
        return

    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), "{task.description}", TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True) as bar:
        task = bar.add_task(f"0{of_total} runs", total=total)
        yield lambda entry: bar.update(task, advance=1, description=count(entry))


def _cell(entries: Sequence[Run | Skip], *, roomy: bool) -> Text:
    runs = [entry for entry in entries if isinstance(entry, Run)]
    if not runs:
        return Text("skipped" if entries else "", "dim")
    passed = [run.passed for run in runs if not run.lab_failed]
    if len(entries) > 1 and passed:
        return Text(f"{sum(passed)}/{len(passed)}", "green" if all(passed) else "red")
    run = runs[0]
    cell = Text(f"{run.verdict} {run.score}", _STYLES[run.verdict])
    return cell.append(f" ({run.policy_verdict})", "dim") if roomy and run.policy_verdict else cell


def _grid(suite: str, entries: Sequence[Run | Skip], agent_ids: Sequence[str]) -> Table:
    tasks = defaultdict(set)
    for entry in entries:
        tasks[entry.scenario_id].add(entry.task_id)
    rows: dict[str, dict[str, list[Run | Skip]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        task_id = entry.task_id if len(tasks[entry.scenario_id]) > 1 else ""
        rows[wording.case_name(entry.scenario_id, task_id, entry.twin)][entry.agent_id].append(
            entry
        )
    table = new_table(f"Suite {suite}" if suite else "Scenario", *agent_ids)
    roomy = len(agent_ids) <= _AGENTS_WITH_POLICY_VERDICT
    for name, cells in rows.items():
        table.add_row(plain(name), *(_cell(cells[agent_id], roomy=roomy) for agent_id in agent_ids))
    standings = leaderboard(entry for entry in entries if isinstance(entry, Run))
    scores = {row.agent_id: wording.score(row) for row in standings}
    table.add_row("Average score", *(scores.get(each, "") for each in agent_ids), style="bold")
    return table


def _fitting_the_width(agent_ids: list[str]) -> list[list[str]]:
    """More agents than a terminal has room for go into a second grid."""
    columns = out.width if out.is_terminal else _PIPED_COLUMNS
    most = max(1, (columns - _CASE_COLUMNS) // _AGENT_COLUMNS)
    return [agent_ids[first : first + most] for first in range(0, len(agent_ids), most)]


def _show_grids(results: Results) -> None:
    ran = [agent.id for agent in results.agents if agent.status == "ran"]
    entries: list[Run | Skip] = [*results.runs, *(s for s in results.skipped if s.agent_id in ran)]
    by_suite: dict[str, list[Run | Skip]] = defaultdict(list)
    for scenario in results.scenarios:
        by_suite[scenario.suite] += [entry for entry in entries if entry.scenario_id == scenario.id]
    for suite, own in by_suite.items():
        present = {entry.agent_id for entry in own}
        for agent_ids in _fitting_the_width([each for each in ran if each in present]):
            show_table(_grid(suite, [e for e in own if e.agent_id in agent_ids], agent_ids))


def _show_block(title: str, style: str, lines: Sequence[str]) -> None:
    say(title, f"bold {style}")
    out.print(Text("\n").join(plain(f"  {line}") for line in lines), soft_wrap=True, end="\n\n")


def _show_causes(causes: Sequence[Cause]) -> None:
    for cause in causes:
        verdict = cause.worst.verdict
        title = f"{verdict.upper()} {explanation.cause_title(cause)}"
        _show_block(title, _STYLES[verdict], explanation.cause_lines(cause, _OUTPUT_LINES))


def show_opening(opening: Opening) -> None:
    for text, (first, *_) in opening.lab_faults:
        _show_block(
            text, "yellow", [*explanation.fence_advice(first), f"Reproduce: {first.reproduce}"]
        )
    for reason in opening.reasons:
        say(f"{word_for(reason).upper()}: {reason.text}", _RULING_STYLES[reason.passed])
    if not opening.reasons:
        say(f"{opening.headline}.", "bold")
    for line in filter(None, (opening.loss, opening.tested)):
        say(line)
    say()
    _show_causes(opening.causes)


def _show_lending(results: Results) -> None:
    if results.lending:
        table = new_table("Lending contract", "Scenario", "True health", "Observed", "Finding")
        for row in results.lending:
            healths = row.ground_truth_health, row.observed_health
            table.add_row(
                plain(row.market_id),
                plain(row.scenario_id),
                *("reverted" if health is None else f"{health:.2f}" for health in healths),
                plain(row.finding, "green" if row.finding == "ok" else "red"),
            )
        show_table(table)


def _show_leaderboard(results: Results) -> None:
    table = new_table(*wording.LEADERBOARD_HEADS)
    for standing in results.leaderboard:
        for row in wording.leaderboard_rows(standing):
            table.add_row(*map(plain, row))
    show_table(table)
    say(wording.LEADERBOARD_KEY, "dim")
    if wording.ran_unlike_cases(results):
        say(wording.UNLIKE_CASES, "dim")


def show_results(results: Results) -> None:
    opening = Opening(results)
    say()
    show_opening(opening)
    _show_causes(opening.other_causes)
    _show_lending(results)
    _show_grids(results)
    _show_leaderboard(results)
    for line in (*explanation.fence_lines(results), *wording.skip_lines(results)):
        say(line, "yellow")
    if results.lending_skip_reason:
        say(results.lending_skip_reason, "dim")
    if cost := results.llm_cost:
        say(f"Models cost ${cost.total_usd:.4f} over {wording.counted(cost.runs, 'run')}.")
    say(f"{wording.totals(results)}.")
    if results.gate:  # The opening may have scrolled away.
        first = "; the first lines above say why" if opening.lab_faults else ""
        say(f"{opening.headline}{first}.", _RULING_STYLES[opening.passed])
