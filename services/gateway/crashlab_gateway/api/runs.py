"""Opening, reporting and sharing runs."""

from fastapi import APIRouter, Request, Response

from crashlab_gateway.api.bodies import NewRunBody
from crashlab_gateway.api.openapi import RUN_ID, operation, parameter
from crashlab_gateway.api.reading import (
    MAX_NEW_RUN_BYTES,
    bearer,
    read_body,
    read_bytes,
    run_access,
)
from crashlab_gateway.api.writing import JsonReply, json_form_of
from crashlab_gateway.dashboard.replies import prefers_html
from crashlab_gateway.dashboard.shares import shared_page
from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.limits.rates import NEW_RUNS, SHARE_VIEWS, TOOL_CALLS
from crashlab_kit.errors import Code, RateLimited, ServiceError
from crashlab_protos.json_form import enum_numbers, to_json
from crashlab_protos.v1 import runs_pb2 as pb
from crashlab_protos.v1.events_pb2 import Report
from crashlab_protos.v1.market_pb2 import Market, WorldChoice
from crashlab_protos.v1.tools_pb2 import Layer, PolicyOverrides

router = APIRouter(prefix="/v1", tags=["runs"])

_RUN_TOKEN_PREFIX = "clr_"


def _new_run(body: NewRunBody) -> pb.CreateRunRequest:
    world = body.model_dump(include=set(WorldChoice.DESCRIPTOR.fields_by_name))
    world["market"] = enum_numbers(Market.DESCRIPTOR).get(world["market"])
    return pb.CreateRunRequest(
        world=WorldChoice(**world),
        agent_name=body.agent_name,
        policy=PolicyOverrides(**body.policy.model_dump()),
        policy_toml=body.policy_toml,
        blind=body.blind,
        layer=Layer.Value(f"LAYER_{(body.layer or 'unspecified').upper()}"),
    )


@router.post(
    "/runs",
    **operation(
        "createRun",
        "Open a run; with a run's token in place of a key, return that run",
        status=201,
        reply=pb.CreateRunResponse.DESCRIPTOR,
        credentials=["apiKey", "runToken"],
        body=NewRunBody,
        errors=[Code.UNKNOWN_SCENARIO, Code.INVALID_SCENARIO, Code.NOT_ON_CHAIN, Code.RATE_LIMITED],
    ),
)
async def create_run(request: Request) -> JsonReply:
    gateway, credential = gateway_of(request), bearer(request)
    opens_nothing = credential.startswith(_RUN_TOKEN_PREFIX)
    try:
        asked = _new_run(await read_body(request, NewRunBody, MAX_NEW_RUN_BYTES))
    except RateLimited:
        raise
    except ServiceError as error:  # The credential is judged first, and may make the body moot.
        asked = pb.CreateRunRequest(malformed=error.to_proto())
    asked.credential = credential
    rate = TOOL_CALLS if opens_nothing else NEW_RUNS
    async with gateway.rates.counting(rate, request, credential):
        created = await gateway.runs.CreateRun(asked)
    if created.rpc_url:  # Runs knows only the path. A forged Host would mislead only its sender.
        created.rpc_url = (gateway.public_url or str(request.base_url)).rstrip(
            "/"
        ) + created.rpc_url
    return JsonReply(to_json(created), 201)


@router.get(
    "/scenarios",
    **operation("listScenarios", "The built-in scenarios", reply=pb.GetCatalogResponse.DESCRIPTOR),
)
async def list_scenarios(request: Request) -> JsonReply:
    return JsonReply(to_json(await gateway_of(request).runs.GetCatalog(pb.GetCatalogRequest())))


@router.get(
    "/lending",
    **operation("getLending", "The lending drill", reply=pb.GetLendingResponse.DESCRIPTOR),
)
async def get_lending(request: Request) -> JsonReply:
    return JsonReply(to_json(await gateway_of(request).runs.GetLending(pb.GetLendingRequest())))


@router.get(
    "/runs/{runId}/report",
    **operation(
        "getReport",
        "The run's report",
        reply=Report.DESCRIPTOR,
        credentials=["runToken", "apiKey"],
        parameters=[RUN_ID],
        errors=[Code.RATE_LIMITED],
    ),
)
async def get_report(request: Request) -> JsonReply:
    found = await gateway_of(request).runs.GetReport(
        pb.GetReportRequest(access=run_access(request))
    )
    return JsonReply(await json_form_of(found.report))


@router.post(
    "/runs/{runId}/share",
    **operation(
        "createShare",
        "A new public link to an ended run",
        reply=pb.CreateShareResponse.DESCRIPTOR,
        credentials=["runToken"],
        parameters=[RUN_ID],
        errors=[Code.RUN_OPEN, Code.PAYLOAD_TOO_LARGE, Code.RATE_LIMITED],
    ),
)
async def create_share(request: Request) -> JsonReply:
    await read_bytes(request)
    asked = pb.CreateShareRequest(access=run_access(request))
    return JsonReply(to_json(await gateway_of(request).runs.CreateShare(asked)))


@router.get(
    "/share/{shareToken}",
    **operation(
        "getSharedReport",
        "The report behind a public link; a page for a client that prefers HTML",
        reply=Report.DESCRIPTOR,
        parameters=[parameter("shareToken", "path", "The link's secret.")],
        errors=[Code.NOT_FOUND, Code.RATE_LIMITED],
    ),
)
async def get_shared_report(request: Request) -> Response:
    await gateway_of(request).rates.spend(SHARE_VIEWS, request)
    asked = pb.GetSharedReportRequest(share_token=request.path_params["shareToken"])
    report = (await gateway_of(request).runs.GetSharedReport(asked)).report
    if prefers_html(request):
        reply = await shared_page(request, report)
    else:
        reply = JsonReply(await json_form_of(report))
    reply.headers.update({"Vary": "Accept", "Cache-Control": "no-store"})  # It can be revoked.
    return reply
