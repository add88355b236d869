"""The ways to start an agent. A player opens one run, sees it to its end, and brings the report."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol, Self

from pydantic import JsonValue

from crashlab import Client, CrashlabError, Run, RunOptions, RunReport, run_agent
from crashlab_lab.agents.catalogue import AgentFunction
from crashlab_lab.agents.claude.agent import Attempt
from crashlab_lab.masking import Mask, masked_json, masked_values
from crashlab_lab.play.launcher import Ending, Launcher
from crashlab_lab.play.notes import Notes
from crashlab_lab.play.watchdog import Watchdog
from crashlab_reports.results import Fence, LlmUsage

_LEFT_OPEN = "The command exited without finishing the run."


@dataclass(frozen=True)
class Played:
    report: RunReport
    notes: Notes
    error: str | None = None
    """What went wrong with the agent that its report does not say."""
    output: str | None = None
    usage: LlmUsage | None = None
    transcript: JsonValue = None
    excuse: str | None = None
    """Why the run says nothing about the agent, as when its model's budget ran out."""
    fence: Fence | None = None
    gap: str | None = None
    """What the lab lacked, where only the agent's output shows it."""

    @classmethod
    def by_command(cls, report: RunReport, ending: Ending) -> Self:
        return cls(report, ending.notes, ending.error, ending.output, fence=ending.fence)

    def masked(self, mask: Mask) -> Self:
        """An agent's own words, such as its reason to abort, may quote a secret."""
        report = masked_json(self.report.model_dump_json(exclude_unset=True), mask.unless_a_term)
        return replace(
            self,
            report=RunReport.model_validate_json(report),
            error=self.error and mask(self.error),
            output=self.output and mask(self.output),
            transcript=masked_values(self.transcript, mask),
            excuse=self.excuse and mask(self.excuse),
            fence=self.fence and Fence.model_validate(masked_values(self.fence.model_dump(), mask)),
        )


class Player(Protocol):
    def play(
        self, client: Client, scenario: str | None, options: RunOptions, watchdog: Watchdog
    ) -> Played: ...


class FunctionPlayer:
    """Calls a function in this process."""

    def __init__(self, load: Callable[[], AgentFunction]) -> None:
        self._load = cache(load)

    def play(
        self, client: Client, scenario: str | None, options: RunOptions, watchdog: Watchdog
    ) -> Played:
        agent = self._load()
        notes: Sequence[object] = ()
        returned: object = None

        def watched(run: Run) -> None:
            nonlocal notes, returned
            notes = run.notes

            def end(why: str) -> None:
                # A thread cannot be killed, but with its run ended the agent's next call fails.
                with suppress(CrashlabError):
                    run.abort(why)

            with watchdog.watching(end):
                returned = agent(run)

        report = run_agent(client, scenario, watched, **options)
        played = Played(report, Notes.of(notes))
        if isinstance(returned, Attempt):
            return replace(
                played, usage=returned.usage, transcript=returned.transcript, excuse=returned.excuse
            )
        return played


@dataclass(frozen=True)
class CommandPlayer:
    """Starts a program, which finds its run through the environment."""

    launcher: Launcher

    def play(
        self, client: Client, scenario: str | None, options: RunOptions, watchdog: Watchdog
    ) -> Played:
        run = client.create_run(scenario, **options)
        ending = self.launcher.launch(client, run, watchdog)
        if ending.notes.over_mcp and not ending.error:
            # A chat model ends its work in prose. If it has ended the run, this gives the report.
            return Played.by_command(run.finish(), ending)
        return Played.by_command(run.abort(ending.error or _LEFT_OPEN), ending)
