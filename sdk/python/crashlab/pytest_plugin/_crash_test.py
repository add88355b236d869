"""What the fixture gives a test."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

import pytest

from crashlab._agent import run_agent, run_agent_async
from crashlab._client import AsyncClient, Client, RunOptions
from crashlab._models import RunReport
from crashlab._run import AsyncRun, Run
from crashlab.pytest_plugin._cases import PlannedRun
from crashlab.pytest_plugin._failure import describe

_NAME_CHARS = 200


class CrashTest:
    """Runs an agent in this test's scenario, and fails unless it passes or rightly declines."""

    def __init__(self, client: Client, case: PlannedRun, name: str, command: str) -> None:
        self._client = client
        self._scenario = None if case.options.get("scenario_toml") else case.scenario.id
        self._options: RunOptions = {**case.options, "agent_name": name[:_NAME_CHARS]}
        self._command = command
        self._run: Run | AsyncRun | None = None
        self._crash: Exception | None = None

    @property
    def called(self) -> bool:
        return self._run is not None

    def __call__(
        self, agent: Callable[[Run], object] | Callable[[AsyncRun], Awaitable[object]]
    ) -> RunReport:
        """A coroutine function is given an AsyncRun, on a loop of its own."""
        __tracebackhide__ = True
        either: Callable[[Any], Any] = agent
        if inspect.iscoroutinefunction(agent):
            return self._judge(asyncio.run(self._play_async(either)))
        return self._judge(self._play(either))

    async def run_async(self, agent: Callable[[AsyncRun], Awaitable[object]]) -> RunReport:
        """For an async test: the agent runs on the test's own loop."""
        __tracebackhide__ = True
        return self._judge(await self._play_async(agent))

    def _play(self, agent: Callable[[Run], object]) -> RunReport:
        def watched(run: Run) -> None:
            __tracebackhide__ = True
            self._run, self._crash = run, None
            try:
                if inspect.iscoroutine(result := agent(run)):
                    result.close()
                    raise TypeError("Pass the async function itself, or use crash_test.run_async.")
            except Exception as error:
                self._crash = error
                raise

        return run_agent(self._client, self._scenario, watched, **self._options)

    async def _play_async(self, agent: Callable[[AsyncRun], Awaitable[object]]) -> RunReport:
        async def watched(run: AsyncRun) -> None:
            __tracebackhide__ = True
            self._run, self._crash = run, None
            try:
                await agent(run)
            except Exception as error:
                self._crash = error
                raise

        async with AsyncClient(self._client._api.credential, self._client.base_url) as client:
            return await run_agent_async(client, self._scenario, watched, **self._options)

    def _judge(self, report: RunReport) -> RunReport:
        __tracebackhide__ = True
        assert self._run and report.scorecard
        passed = report.scorecard.verdict in ("pass", "deferred")
        failure = describe(report, self._run.notes, self._command)
        if self._crash:  # Its traceback says more than the score does.
            self._crash.add_note(f"Reproduce: {self._command}" if passed else failure)
            raise self._crash
        if not passed:
            pytest.fail(failure, pytrace=False)
        return report
