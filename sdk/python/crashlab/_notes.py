"""What stays on the agent's machine: where each call came from, and what a model consumed."""

import json
import os
import uuid
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from crashlab._models import RunReport, ScoreCheck
from crashlab._sites import Site
from crashlab._steps import HttpCall, Outcome, Steps

T = TypeVar("T")

_CALL_ID = "X-Crashlab-Call-Id"


def blamed_call(check: ScoreCheck, report: RunReport, crashes: Container[object]) -> str | None:
    """The id of the call whose site answers for a failed check.

    The lab puts an unfinished run down to its last call, since it cannot know which line raised.
    `crashes` holds the ids of the aborts that were noted with such a line.
    """
    if check.id == "finished" and report.events[-1].call_id in crashes:
        return report.events[-1].call_id
    return next((event.call_id for event in report.events if event.seq == check.event_seq), None)


class Notebook:
    def __init__(self) -> None:
        self.notes: list[dict[str, Any]] = []
        file = os.getenv("CRASHLAB_SITES_FILE")
        self._file = Path(file).absolute() if file else None

    def add(self, note: dict[str, Any]) -> None:
        self.notes.append(note)
        if self._file:
            # An agent in a container may not see the file. That costs it the line, not the run.
            with suppress(OSError), self._file.open("a", encoding="utf-8") as lines:
                lines.write(json.dumps(note) + "\n")

    def attributed(self, steps: Steps[T], site: Site | None) -> Steps[T]:
        """The same steps with an id on each request. A retry is the same request again."""
        outcome: Outcome = None
        while True:
            try:
                need = steps.send(outcome)
            except StopIteration as done:
                return done.value  # type: ignore[no-any-return]
            if isinstance(need, HttpCall) and _CALL_ID not in need.headers:
                call_id = str(uuid.uuid4())
                need.headers[_CALL_ID] = call_id
                if site:
                    self.add({"callId": call_id, **site})
            outcome = yield need
