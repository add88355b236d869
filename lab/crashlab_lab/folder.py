"""The folder of results."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile

from crashlab_lab.errors import WrongCall
from crashlab_lab.runner import Session
from crashlab_reports.html import report_html
from crashlab_reports.junit import junit_xml
from crashlab_reports.markdown import summary_markdown
from crashlab_reports.results import Results, Run
from crashlab_reports.ruling import Ruling

_NAME_CHARS = 48


def _file_name(name: str) -> str:
    """Safe on any file system, and different for different names."""
    safe = re.sub(r"[^a-z0-9-]", "_", name.lower())[:_NAME_CHARS]
    return safe if safe == name else f"{safe}-{sha256(name.encode()).hexdigest()[:8]}"


def _run_file_name(run: Run) -> str:
    names = [*map(_file_name, (run.agent_id, run.scenario_id, run.task_id)), f"seed-{run.seed}"]
    return f"{'.'.join(names)}{'.twin' if run.twin else ''}.json"


class Folder:
    def __init__(self, path: Path) -> None:
        """Fails now, and not after the runs, if nothing can be written there."""
        self.path = path.expanduser()
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.path).close()

    def save_reports(self, session: Session) -> None:
        """Only once all runs are over, so that an agent cannot tell from them which are left."""
        for trial, outcome in session.outcomes.items():
            if isinstance(outcome.entry, Run) and outcome.report_json:
                name = _run_file_name(outcome.entry)
                paths = {"report": self._add(f"reports/{name}", outcome.report_json)}
                if outcome.transcript:
                    text = json.dumps(outcome.transcript, indent=2)
                    paths["transcript"] = self._add(f"transcripts/{name}", text)
                run = outcome.entry.model_copy(update=paths)
                session.outcomes[trial] = replace(outcome, entry=run)

    def save(self, results: Results, rulings: Sequence[Ruling]) -> None:
        self._replace("results.json", results.model_dump_json(indent=2) + "\n")
        self._replace("junit.xml", junit_xml(results))
        self._replace("summary.md", summary_markdown(results, rulings))
        self._replace("report.html", report_html(results))

    def _add(self, name: str, text: str) -> str:
        file = self.path / name
        with self._writing():
            file.parent.mkdir(exist_ok=True)
            file.write_text(text, encoding="utf-8")
        return name

    def _replace(self, name: str, text: str) -> None:
        """In one step, so that a reader finds the old file or the new one."""
        draft = self.path / f".{name}.draft"
        with self._writing():
            draft.write_text(text, encoding="utf-8")
            draft.replace(self.path / name)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WrongCall(f"Cannot write to {self.path}: {error.strerror}. Set --out.") from error
