"""Running an agent function, so that its run always ends and there is always a report."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Unpack

from crashlab._client import AsyncClient, Client, RunOptions
from crashlab._models import RunReport
from crashlab._run import AsyncRun, Run
from crashlab._sites import raising_site

_UNFINISHED = "The agent returned without finishing the run."


def _crashed(error: Exception) -> str:
    return f"The agent raised {error!r}"[:4_000]


def run_agent(
    client: Client,
    scenario: str | None,
    agent: Callable[[Run], object],
    **options: Unpack[RunOptions],
) -> RunReport:
    """Open a run and hand it to the agent. If the agent raises or leaves it open, abort it."""
    if inspect.iscoroutinefunction(agent):
        raise TypeError("This agent is an async function. Use run_agent_async and an AsyncClient.")
    run = client.create_run(scenario, **options)
    try:
        agent(run)
    except Exception as error:
        return run._abort_at(_crashed(error), raising_site(error))
    return run.abort(_UNFINISHED)


async def run_agent_async(
    client: AsyncClient,
    scenario: str | None,
    agent: Callable[[AsyncRun], Awaitable[object]],
    **options: Unpack[RunOptions],
) -> RunReport:
    """run_agent for a coroutine function."""
    run = await client.create_run(scenario, **options)
    try:
        await agent(run)
    except Exception as error:
        return await run._abort_at(_crashed(error), raising_site(error))
    return await run.abort(_UNFINISHED)
