"""What a failed test says."""

import linecache
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from crashlab._models import RunReport, ScoreCheck
from crashlab._notes import blamed_call


def _where(site: dict[str, Any]) -> Iterator[str]:
    if "file" not in site:
        yield f"at turn {site['turn']}, tool use {site['toolUseId']}"
        return
    file, line = site["file"], site["line"]
    with suppress(ValueError):  # On another drive.
        file = os.path.relpath(file)
    yield f"at {file}:{line}"
    for number in range(line - 1, line + 2):
        if text := linecache.getline(site["file"], number):
            yield f"{'>' if number == line else ' '} {number:4}  {text.rstrip()}"


def _explain(
    check: ScoreCheck, report: RunReport, notes: Sequence[dict[str, Any]]
) -> Iterator[str]:
    yield f"{check.id}: {check.detail}"
    call_id = blamed_call(check, report, [note["callId"] for note in notes if "raised" in note])
    for note in notes:
        if call_id and note.get("callId") == call_id:
            yield from (f"  {line}" for line in _where(note))


def describe(report: RunReport, notes: Sequence[dict[str, Any]], command: str) -> str:
    """The first line, which is all that pytest's summary shows, names the checks."""
    assert report.scorecard
    card = report.scorecard
    failed = [check for check in card.checks if check.status == "fail"]
    if card.cause == "lab":
        lines = ["The lab failed, so this run says nothing about the agent.", report.summary]
    else:
        what = ", ".join(check.id for check in failed) or "the run"
        lines = [f"{what} failed in {report.scenario}: score {card.score}.", report.summary]
        lines += (line for check in failed for line in _explain(check, report, notes))
    # A token's name or an agent's words must not command the terminal.
    return "\n".join(
        "".join(c if c.isprintable() or c == "\t" else repr(c)[1:-1] for c in line)
        for line in (*lines, f"Reproduce: {command}")
    )
