"""The leaderboard, and the catalogue of scenarios."""

from collections.abc import Callable, Hashable
from functools import partial
from itertools import islice
from operator import attrgetter
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from crashlab_gateway.dashboard.cookies import login_of
from crashlab_gateway.dashboard.replies import page
from crashlab_gateway.gateway import gateway_of
from crashlab_kit.amounts import format_units
from crashlab_protos.json_form import to_json
from crashlab_protos.v1 import accounts_pb2 as pb
from crashlab_protos.v1.tools_pb2 import RunPolicy
from crashlab_reports.html.board import Board, CaseRuns
from crashlab_reports.results import Results, Run

router = APIRouter(include_in_schema=False)

# An agent named after each commit would otherwise make a grid too large to draw or to read.
MAX_AGENTS, MAX_CASES = 20, 100

_CAP_DECIMALS = 6


def _run(result: pb.GetLeaderboardResponse.Result) -> Run:
    fields = to_json(result)
    return Run(
        run_id=result.run_id,
        agent_id=result.agent_name,
        scenario_id=result.scenario,
        task_id=result.task,
        twin=result.twin,
        score=result.score,
        verdict=fields["grade"],
        cause=fields["cause"],
    )


def _of_latest(runs: list[Run], key: Callable[[Run], Hashable], most: int) -> list[Run]:
    latest = set(islice(dict.fromkeys(map(key, runs)), most))
    return [run for run in runs if key(run) in latest]


def _link(limits: str, side: CaseRuns) -> str:
    run = side.runs[0]
    if len(side.runs) == 1:
        return f"/runs/{run.run_id}"
    cell = {"agentName": run.agent_id, "scenario": run.scenario_id, "task": run.task_id}
    return "/?" + urlencode(cell | {"twin": str(run.twin).lower(), "limits": limits})


def _in_words(limits: RunPolicy) -> str:
    cap = format_units(int(limits.spend_cap), _CAP_DECIMALS)
    return (
        f"{limits.max_slippage_bps / 100:g}% slippage · ${cap} cap · "
        f"{limits.deadline_seconds} s a run · {limits.quote_ttl_seconds} s a quote"
    )


@router.get("/leaderboard")
async def leaderboard(request: Request) -> Response:
    policy = request.query_params.get("policy", "")
    found = await gateway_of(request).accounts.GetLeaderboard(
        pb.GetLeaderboardRequest(login=login_of(request), policy=policy)
    )
    case = attrgetter("scenario_id", "task_id")
    runs = _of_latest(list(map(_run, found.results)), attrgetter("agent_id"), MAX_AGENTS)
    runs = _of_latest(runs, case, MAX_CASES)
    return page(
        request,
        "leaderboard",
        email=found.email,
        found=found,
        board=Board(Results(runs=sorted(runs, key=case))),
        left_out=len(found.results) - len(runs),
        link=partial(_link, found.policy),
        names={version: _in_words(limits) for version, limits in found.limits.items()},
    )


@router.get("/scenarios")
async def scenarios(request: Request) -> Response:
    asked = pb.BrowseScenariosRequest(login=login_of(request))
    found = await gateway_of(request).accounts.BrowseScenarios(asked)
    url = gateway_of(request).public_url
    return page(request, "scenarios", email=found.email, scenarios=found.scenarios, url=url)
