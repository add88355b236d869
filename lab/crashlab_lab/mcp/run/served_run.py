"""The run behind the server, from the model's first call to its score."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

from crashlab import CrashlabError, Run, RunReport
from crashlab.tools import Dispatcher

_LEFT_OPEN = "The MCP client left without finishing the run."


@dataclass(frozen=True)
class Answer:
    texts: list[str]
    is_error: bool


def score_text(report: RunReport) -> str:
    assert report.scorecard
    card = report.scorecard
    failures = (f"Failed {c.id}: {c.detail}" for c in card.checks if c.status == "fail")
    score = f"Score in {report.scenario}: {card.score} of 100 ({card.verdict})."
    return "\n".join([f"The run is over. {report.summary}", *failures, score])


class ServedRun:
    """Opens the run at the first call: a client starts its servers long before anyone chats."""

    def __init__(self, open_run: Callable[[], Run], on_end: Callable[[RunReport], None]) -> None:
        self._open_run = open_run
        self._on_end = on_end
        self._taken: tuple[Run, Dispatcher] | None = None
        self._report: RunReport | None = None
        self._lock = Lock()

    def call(self, name: str, arguments: object, use_id: str) -> Answer:
        with self._lock:
            try:
                if self._taken is None:
                    run = self._open_run()
                    self._taken = run, Dispatcher(run)
                run, dispatcher = self._taken
                result = dispatcher.call(name, arguments, tool_use_id=use_id)
                ending = [score_text(self._end(run))] if result.ended else []
            except CrashlabError as error:
                shown = {"error": {"code": error.code, "message": error.message}}
                return Answer([json.dumps(shown)], is_error=True)
            return Answer([result.content, *ending], result.is_error)

    def leave(self) -> None:
        with self._lock:
            if self._taken:
                self._end(self._taken[0])

    def _end(self, run: Run) -> RunReport:
        if self._report is None:
            self._report = run.abort(_LEFT_OPEN)  # Of a run that has ended, this is the report.
            self._on_end(self._report)
        return self._report
