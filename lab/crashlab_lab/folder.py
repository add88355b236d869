"""The folder of results: one run's files, whole, or none of them.

A run withdraws the earlier results before it does anything else, so that whatever goes wrong
afterwards, nobody reads an old verdict as the new one. They are kept aside until it has its own.
"""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from crashlab_lab.errors import WrongCall
from crashlab_lab.runner import Session
from crashlab_reports.html import report_html
from crashlab_reports.junit import junit_xml
from crashlab_reports.markdown import summary_markdown
from crashlab_reports.result_files import results_file
from crashlab_reports.results import Results, Run

RESULTS = "results.json"
_AGAIN = Path("crashlab-results/again")
_DRAWN = {"junit.xml": junit_xml, "summary.md": summary_markdown, "report.html": report_html}
_RUN_FOLDERS = ("reports", "transcripts")

# These names are common, so a file is ours only if it opens the way that every release's has.
_OPENINGS = {
    RESULTS: re.compile(rb'"version":\s*"1",\s*"generatedAt"'),
    "junit.xml": re.compile(rb'<testsuites [^>]*name="crashlab"'),
    "summary.md": re.compile(rb"^## Crashlab: "),
    "report.html": re.compile(rb"Crashlab</title>"),
}
_OPENING_BYTES = 4_096
_RUN_FILE = re.compile(r"([a-z0-9_-]*\.){3}seed-[0-9]+(\.twin)?\.json")
_NAME_CHARS = 48


def _file_name(name: str) -> str:
    """Safe on any file system, and different for different names."""
    safe = re.sub(r"[^a-z0-9-]", "_", name.lower())[:_NAME_CHARS]
    return safe if safe == name else f"{safe}-{sha256(name.encode()).hexdigest()[:8]}"


def _run_file_name(run: Run) -> str:
    names = [*map(_file_name, (run.agent_id, run.scenario_id, run.task_id)), f"seed-{run.seed}"]
    return f"{'.'.join(names)}{'.twin' if run.twin else ''}.json"


def _is_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(_OPENINGS[file.name].search(stream.read(_OPENING_BYTES)))


def _run_files(folder: Path) -> list[Path]:
    files = (file for name in _RUN_FOLDERS for file in (folder / name).glob("*.json"))
    return [file for file in files if _RUN_FILE.fullmatch(file.name)]


def _move(files: list[Path], source: Path, target: Path) -> None:
    for file in files:
        moved = target / file.relative_to(source)
        moved.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, moved)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self._own = self.path / ".crashlab-run"
        self._draft = self._own / "draft"
        self.previous = self._own / "previous"
        """Where the earlier results wait until there are new ones."""

    @property
    def again(self) -> Path:
        """Another folder, for reproductions. It has one name, so that like runs read alike."""
        return self.path / _AGAIN.name if self.path.resolve().name == _AGAIN.name else _AGAIN

    @contextmanager
    def taken(self, baseline: Path | None) -> Iterator[None]:
        """Holds the folder for one run. Fails now, not after the runs, if it cannot be used."""
        lock = FileLock(self._own / "lock", blocking=False)
        with self._writing():
            self._own.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout as error:
                raise WrongCall(
                    f"Another crashlab run is writing to {self.path}. Give each its own --out."
                ) from error
        try:
            with self._writing():
                self._withdraw(baseline)
                self._require_room()
            yield
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)
            lock.release()

    def _withdraw(self, baseline: Path | None) -> None:
        # These can be drawn again. They go first, which makes room on a full disk for the rest.
        for file in filter(_is_ours, (self.path / name for name in _DRAWN)):
            file.unlink()
        results = self.path / RESULTS
        if baseline and self._would_replace(baseline):
            raise WrongCall(
                f"This run would replace its own baseline. Copy it first, as with "
                f"`cp {results_file(baseline)} baseline.json`, or choose another --out."
            )
        if _is_ours(results):
            shutil.rmtree(self.previous, ignore_errors=True)
            _move([results], self.path, self.previous)
        _move(_run_files(self.path), self.path, self.previous)

    def _would_replace(self, file: Path) -> bool:
        real = results_file(file.expanduser()).resolve()
        return real == (self.path / RESULTS).resolve() or real.is_relative_to(self._own.resolve())

    def _require_room(self) -> None:
        for file in (self.path / name for name in _OPENINGS):
            if file.exists():
                raise WrongCall(f"{file} is not Crashlab's, so it stays. Choose another --out.")
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir()

    def draft_reports(self, session: Session) -> None:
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

    def publish(self, results: Results) -> None:
        """Nothing leaves the draft until all is written, and results.json leaves it last."""
        for name, draw in _DRAWN.items():
            self._add(name, draw(results))
        self._add(RESULTS, results.model_dump_json(indent=2) + "\n")
        verdicts = [self._draft / name for name in (*_DRAWN, RESULTS)]
        with self._writing():
            _move([*_run_files(self._draft), *verdicts], self._draft, self.path)
        shutil.rmtree(self.previous, ignore_errors=True)
        for name in _RUN_FOLDERS:
            with suppress(OSError):  # It goes only if this run left it empty.
                (self.path / name).rmdir()

    def _add(self, name: str, text: str) -> str:
        file = self._draft / name
        with self._writing():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        return name

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise WrongCall(f"Cannot write to {self.path}: {error.strerror}. Set --out.") from error
