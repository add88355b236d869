"""A hunt's findings as scenario files, and as runs for its results."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from crashlab_kit.text import one_line
from crashlab_lab.errors import WrongCall
from crashlab_lab.hunt.hunter import Hunter
from crashlab_lab.hunt.trying import Tried, Trier
from crashlab_lab.request import LabRequest
from crashlab_lab.runner import Session
from crashlab_reports.results import Found, Hunt

_HEADER = (
    "# Found by `crashlab hunt`. Keep it among your scenarios, so that the fault stays mended.\n"
)
_ID_CHARS = 56


def _unused(name: str, taken: Iterable[str]) -> str:
    name, used = name[:_ID_CHARS].rstrip("-"), set(taken)
    names = (name, *(f"{name}-{number}" for number in range(2, len(used) + 2)))
    return next(each for each in names if each not in used)


class Haul:
    def __init__(self, trier: Trier, request: LabRequest, out: Path) -> None:
        self.session = Session()
        self._trier, self._request = trier, request
        self._folder = out / "found"
        self._files: dict[Path, str] = {}

    def gather(self, hunter: Hunter, seed: int) -> Hunt:
        """Its runs are the calm ones that did not fail, and the smallest of each failure."""
        for tried in hunter.calm:
            if not tried.cause:
                self._add(tried, f"calm-{tried.case.ground.name}", None)
        found = []
        for finding in hunter.findings.values():
            case, run = finding.smallest.case, finding.smallest.run
            assert run
            failure = next((check.failure for check in run.failed_checks), None) or run.summary
            name = "-".join(case.hazards) or case.ground.name
            scenario_id = self._add(finding.smallest, f"found-{name}", failure)
            found.append(
                Found(
                    scenario_id=scenario_id,
                    file=f"found/{scenario_id}.toml",
                    hazards=list(case.hazards),
                    failure=failure,
                    failures=finding.failures,
                    runs=finding.runs,
                )
            )
        made = self._trier.budget.made
        return Hunt(seed=seed, runs=made, cases=hunter.cases, found=found, limits=hunter.limits)

    def _add(self, tried: Tried, name: str, failure: str | None) -> str:
        case = tried.case
        taken = [trial.chosen.scenario.id for trial in self.session.outcomes]
        scenario_id = _unused(name, [*taken, *self._others_files()])
        staged = f"{case.ground.name}'s market, with {' and '.join(case.hazards) or 'no hazard'}."
        text = case.ground.file(scenario_id, case.hazards, title=failure or "Calm", summary=staged)
        path = self._folder / f"{scenario_id}.toml"
        trial = self._trier.trial(case, text, str(path))
        if failure:
            self._files[path] = _HEADER + self._options_note() + text
        reproduce = self._request.reproduction(trial, tried.outcome.world) if failure else None
        entry = tried.outcome.entry.model_copy(
            update={"scenario_id": scenario_id, "reproduce": reproduce}
        )
        self.session.outcomes[trial] = replace(tried.outcome, entry=entry)
        return scenario_id

    def _options_note(self) -> str:
        """A scenario file says nothing of the chain, of cron or of a file of prices."""
        chain, _ = self._request.markets.chosen_chain
        strategy = replace(self._request.strategy, duration_s=None)
        options = [*(("--chain", chain.name) if chain.is_real else ()), *strategy.arguments]
        return f"# Run it with: {one_line(shlex.join(options))}\n" if options else ""

    def _others_files(self) -> list[str]:
        return [file.stem for file in self._folder.glob("*.toml") if not _is_ours(file)]

    def write(self) -> None:
        """In place of an earlier hunt's files, whose failures may have been mended since."""
        try:
            for file in filter(_is_ours, list(self._folder.glob("*.toml"))):
                file.unlink()
            for path, text in self._files.items():
                path.parent.mkdir(exist_ok=True)
                path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise WrongCall(f"Cannot write to {self._folder}: {error.strerror}.") from error


def _is_ours(file: Path) -> bool:
    return file.is_file() and file.read_bytes().startswith(_HEADER.encode())
