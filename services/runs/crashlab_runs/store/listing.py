"""An account's runs as lists show them. Each query walks one index from its newest end."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, func, select, tuple_

from crashlab_kit.errors import invalid
from crashlab_protos.v1 import accounts_pb2 as pb
from crashlab_protos.v1.events_pb2 import Report
from crashlab_protos.v1.runs_pb2 import RunSetup
from crashlab_protos.v1.tools_pb2 import RunPolicy
from crashlab_runs.store.database import Database
from crashlab_runs.store.tables import runs

OWN_POLICIES = "own"
"""The board of runs that kept the limits of a built-in scenario."""
WINDOW = 2_000
"""How many of the latest runs a leaderboard and a filter's choices are drawn from."""
PAGE_SIZE, MAX_PAGE_SIZE = 50, 200

_CURSOR = re.compile(r"([0-9]{1,15})\.(run_[0-9a-f]+)")
_SUMMARY = "id setup scenario seq started_at_ms finished_at_ms verdict grade score"
_RESULT = "id agent_name scenario task twin grade score cause board"

Result = pb.GetLeaderboardResponse.Result
_Query = Select[*tuple[Any, ...]]
_Row = Row[*tuple[Any, ...]]


def ending_columns(report: Report) -> dict[str, Any]:
    """What a list may know of a run only once it has ended."""
    choice = report.world.choice
    # A user's file can borrow a built-in scenario's id and set other limits.
    own_policy = not (report.custom_policy or choice.HasField("scenario_toml"))
    return {
        "scenario": report.scenario,
        "task": report.task,
        "twin": choice.twin,
        "board": OWN_POLICIES if own_policy else report.policy.version,
        "verdict": report.verdict,
        "grade": report.scorecard.verdict,
        "score": report.scorecard.score,
        "cause": report.scorecard.cause,
    }


def _latest(account_id: str, columns: str, limit: int) -> _Query:
    query = select(*runs.c[tuple(columns.split())]).where(runs.c.account_id == account_id)
    return query.order_by(runs.c.started_at_ms.desc(), runs.c.id.desc()).limit(limit)


def _conditions(query: pb.RunQuery) -> list[ColumnElement[bool]]:
    if "\0" in query.agent_name + query.scenario + query.task + query.limits:
        raise invalid("agentName, scenario, task and limits cannot hold a NUL character.")
    wanted = {"agent_name": query.agent_name, "scenario": query.scenario, "verdict": query.verdict}
    wanted |= {"task": query.task, "board": query.limits}
    conditions = [runs.c[column] == value for column, value in wanted.items() if value]
    if query.HasField("twin"):
        conditions.append(runs.c.twin == query.twin)
    if query.status:  # An ended run's status has the number of its grade.
        grade = None if query.status == pb.RUN_STATUS_OPEN else query.status
        conditions.append(runs.c.grade == grade)
    if query.cursor:
        last = _CURSOR.fullmatch(query.cursor)
        if last is None:
            raise invalid("cursor must be the nextCursor of the page before.")
        conditions.append(tuple_(runs.c.started_at_ms, runs.c.id) < (int(last[1]), last[2]))
    return conditions


def _summary(row: _Row) -> pb.RunSummary:
    setup = RunSetup.FromString(row.setup)
    hidden = setup.blind and row.finished_at_ms is None
    return pb.RunSummary(
        run_id=row.id,
        agent_name=setup.agent_name,
        scenario=row.scenario,
        task=setup.context.task.id,
        seed=None if hidden else setup.world.choice.seed,
        twin=None if hidden else setup.world.choice.twin,
        policy=setup.context.policy,
        custom_policy=setup.custom_policy,
        status=row.grade or pb.RUN_STATUS_OPEN,
        score=row.score,
        verdict=row.verdict,
        event_count=row.seq,
        started_at=row.started_at_ms,
        finished_at=row.finished_at_ms,
    )


def _result(row: _Row) -> Result:
    return Result(
        run_id=row.id,
        agent_name=row.agent_name,
        scenario=row.scenario,
        task=row.task,
        twin=row.twin,
        grade=row.grade,
        score=row.score,
        cause=row.cause,
    )


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, account_id: str, query: pb.RunQuery) -> pb.ListRunsResponse:
        size = query.limit if query.HasField("limit") else PAGE_SIZE
        if not 1 <= size <= MAX_PAGE_SIZE:
            raise invalid(f"limit must be from 1 to {MAX_PAGE_SIZE}.")
        statement = _latest(account_id, _SUMMARY, size + 1).where(*_conditions(query))
        rows = await self._rows(account_id, statement)
        page = pb.ListRunsResponse(runs=map(_summary, rows[:size]))
        if len(rows) > size:
            page.next_cursor = f"{page.runs[-1].started_at}.{page.runs[-1].run_id}"
        return page

    async def names(self, account_id: str) -> tuple[list[str], list[str]]:
        """The agents and the scenarios of the latest runs."""
        latest = _latest(account_id, "agent_name scenario", WINDOW).subquery()
        pairs = await self._rows(account_id, select(latest).distinct())
        return sorted({agent for agent, _ in pairs}), sorted({scenario for _, scenario in pairs})

    async def boards(self, account_id: str) -> dict[str, list[Result]]:
        """The latest ended runs by their board, the scenarios' own limits first."""
        boards: dict[str, list[Result]] = {OWN_POLICIES: []}
        for row in await self._rows(account_id, _latest(account_id, _RESULT, WINDOW)):
            if row.board:
                boards.setdefault(row.board, []).append(_result(row))
        return {board: results for board, results in boards.items() if results}

    async def limits(
        self, account_id: str, boards: dict[str, list[Result]]
    ) -> dict[str, RunPolicy]:
        """The limits of each leaderboard whose runs all had the same limits."""
        examples = [results[0].run_id for board, results in boards.items() if board != OWN_POLICIES]
        query = select(runs.c.board, runs.c.setup).where(runs.c.id.in_(examples))
        rows = await self._rows(account_id, query) if examples else []
        return {row.board: RunSetup.FromString(row.setup).context.policy for row in rows}

    async def version(self, account_id: str) -> Hashable:
        """Differs once any run has opened, taken a step or ended."""
        newest = _latest(account_id, "id", 1).correlate(None).scalar_subquery()
        query = select(newest, func.count(), func.sum(runs.c.seq)).where(
            runs.c.account_id == account_id, runs.c.grade.is_(None)
        )
        return tuple((await self._rows(account_id, query.select_from(runs)))[0])

    async def _rows(self, account_id: str, query: _Query) -> Sequence[_Row]:
        return await self._database.scan(account_id, lambda c: c.execute(query).all())
