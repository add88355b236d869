"""The ways to start an agent. A player opens one run, sees it to its end, and brings the report."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import httpx
from pydantic import JsonValue

from crashlab import Client, CrashlabError, Run, RunOptions, RunReport, run_agent
from crashlab_kit.settings import is_loopback
from crashlab_lab.agents.catalogue import AgentFunction
from crashlab_lab.agents.claude.agent import Attempt
from crashlab_lab.play.child import run_child
from crashlab_lab.play.notes import Notes, read_notes
from crashlab_lab.play.watchdog import Watchdog
from crashlab_reports.results import LlmUsage

_AFTER_DEADLINE_S = 5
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


def time_limit_s(run: Run) -> int:
    return run.context.policy.deadline_seconds + _AFTER_DEADLINE_S


def run_variables(client: Client, run: Run) -> dict[str, str]:
    """What a command is told. Nothing here may differ by scenario, seed or twin."""
    variables = {
        "CRASHLAB_URL": client.base_url,
        "CRASHLAB_RUN_ID": run.run_id,
        "CRASHLAB_RUN_TOKEN": run.token,
        "CRASHLAB_API_KEY": run.token,
        "PYTHONUNBUFFERED": "1",  # Or an agent that is killed takes its last lines with it.
    }
    if is_loopback(host := httpx.URL(client.base_url).host):
        # A proxy that the agent needs for its model cannot reach this machine's loopback.
        others = os.getenv("no_proxy") or os.getenv("NO_PROXY")
        direct = others if others == "*" else ",".join(filter(None, [others, host]))
        variables |= {"NO_PROXY": direct, "no_proxy": direct}
    return variables


@dataclass(frozen=True)
class CommandPlayer:
    """Starts a program, which finds its run through the environment."""

    command: Sequence[str]

    def play(
        self, client: Client, scenario: str | None, options: RunOptions, watchdog: Watchdog
    ) -> Played:
        run = client.create_run(scenario, **options)
        with TemporaryDirectory(prefix="crashlab-", ignore_cleanup_errors=True) as folder:
            sites = Path(folder, "sites.jsonl")
            variables = run_variables(client, run) | {"CRASHLAB_SITES_FILE": str(sites)}
            ending = run_child(self.command, variables, watchdog, time_limit_s(run))
            notes = read_notes(sites)
        output = ending.output.replace(run.token, "[run token]")
        return Played(run.abort(ending.error or _LEFT_OPEN), notes, ending.error, output)
