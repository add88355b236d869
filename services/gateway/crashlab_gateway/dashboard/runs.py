"""The list of runs, a run's page, and the streams that tell them to refresh."""

from collections.abc import AsyncGenerator

from fastapi import APIRouter, Request, Response
from sse_starlette import ServerSentEvent

from crashlab_gateway.api.listing import FILTERS, STATUSES, VERDICTS, run_query
from crashlab_gateway.dashboard.cookies import login_of
from crashlab_gateway.dashboard.replies import page
from crashlab_gateway.dashboard.run_view import RunView
from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.streams import event_stream
from crashlab_kit.amounts import parse_amount
from crashlab_kit.aside import aside_if
from crashlab_protos.json_form import to_json
from crashlab_protos.v1 import accounts_pb2 as pb
from crashlab_protos.v1.events_pb2 import Report

router = APIRouter(include_in_schema=False)

_SHORT_RUN_EVENTS = 100


async def report_page(
    request: Request, template: str, report: Report, **values: object
) -> Response:
    step, unfolded = request.query_params.get("step", ""), "unfolded" in request.query_params

    def draw() -> Response:
        view = RunView(to_json(report), parse_amount(step), unfolded=unfolded)
        return page(request, template, 200, run=view, **values)

    return await aside_if(len(report.events) > _SHORT_RUN_EVENTS, draw)


async def run_page(
    request: Request, run: pb.GetRunResponse, new_link: str | None = None
) -> Response:
    values = {"email": run.email, "shares": run.shares, "new_link": new_link}
    return await report_page(request, "run", run.report, **values)


@router.get("/")
async def list_runs(request: Request) -> Response:
    asked = pb.BrowseRunsRequest(login=login_of(request), query=run_query(request))
    found = await gateway_of(request).accounts.BrowseRuns(asked)
    if not found.agent_names:
        url, has_key = gateway_of(request).public_url, found.has_unused_key
        return page(request, "welcome", email=found.email, new_key=None, has_key=has_key, url=url)
    return page(
        request,
        "runs",
        email=found.email,
        listed=to_json(found.page),
        chosen={name: value for name in FILTERS if (value := request.query_params.get(name))},
        choices={
            "agentName": found.agent_names,
            "scenario": found.scenarios,
            "status": STATUSES,
            "verdict": VERDICTS,
        },
        is_newest=not asked.query.cursor,
    )


@router.get("/runs/{run_id}")
async def show_run(request: Request, run_id: str) -> Response:
    asked = pb.GetRunRequest(login=login_of(request), run_id=run_id)
    return await run_page(request, await gateway_of(request).accounts.GetRun(asked))


@router.get("/live")
@router.get("/runs/{run_id}/live")
async def watch(request: Request) -> Response:
    gateway = gateway_of(request)
    asked = pb.WatchRunsRequest(login=login_of(request), run_id=request.path_params.get("run_id"))
    changes = aiter(gateway.accounts.WatchRuns(asked))
    await anext(changes)  # Before the reply begins, so that an error is still a status.

    async def messages() -> AsyncGenerator[ServerSentEvent, None]:
        yield ServerSentEvent("changed", sep="\n")  # Perhaps, since the page was drawn.
        async for _ in changes:
            yield ServerSentEvent("changed", sep="\n")

    return event_stream(gateway.stopping, messages())
