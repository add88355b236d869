"""An account's runs."""

from fastapi import APIRouter, Request

from crashlab_gateway.api.openapi import operation, parameter
from crashlab_gateway.api.reading import bearer
from crashlab_gateway.api.writing import JsonReply
from crashlab_gateway.gateway import gateway_of
from crashlab_kit.amounts import parse_units
from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_protos.json_form import enum_numbers, to_json
from crashlab_protos.v1 import accounts_pb2 as pb
from crashlab_protos.v1.events_pb2 import Verdict

router = APIRouter(prefix="/v1", tags=["runs"])

FILTERS = ("agentName", "scenario", "status", "verdict", "task", "twin", "limits")
_BOOLEANS = {"false": False, "true": True}
STATUSES = enum_numbers(pb.RunStatus.DESCRIPTOR)
VERDICTS = enum_numbers(Verdict.DESCRIPTOR)


def run_query(request: Request) -> pb.RunQuery:
    given = {name: value for name, value in request.query_params.items() if value}
    fields: dict[str, object] = {
        "agent_name": given.get("agentName"),
        "scenario": given.get("scenario"),
        "task": given.get("task"),
        "limits": given.get("limits"),
        "cursor": given.get("cursor"),
    }
    for name, words in (("status", STATUSES), ("verdict", VERDICTS), ("twin", _BOOLEANS)):
        if word := given.get(name):
            if word not in words:
                raise invalid(f"{name} {quoted(word)} is not one of {', '.join(words)}.")
            fields[name] = words[word]
    if limit := given.get("limit"):  # The service refuses 0, and names the range.
        fields["limit"] = min(parse_units(limit) or 0, 2**31)
    return pb.RunQuery(**fields)  # type: ignore[arg-type]


@router.get(
    "/runs",
    **operation(
        "listRuns",
        "The runs of the key's account, newest first",
        reply=pb.ListRunsResponse.DESCRIPTOR,
        credentials=["apiKey"],
        parameters=[
            parameter("agentName", "query", "Only this agent's."),
            parameter("scenario", "query", "Only this scenario's."),
            parameter("status", "query", "Open, or the scorecard's verdict.", enum=list(STATUSES)),
            parameter("verdict", "query", "Whether the policy held.", enum=list(VERDICTS)),
            parameter("task", "query", "Only this task's ended runs."),
            parameter("twin", "query", "Only ended twins, or only the others.", type="boolean"),
            parameter("limits", "query", "Only ended runs under `own`, or this policy version."),
            parameter("limit", "query", "50 by default.", type="integer", minimum=1, maximum=200),
            parameter("cursor", "query", "The `nextCursor` of the page before."),
        ],
    ),
)
async def list_runs(request: Request) -> JsonReply:
    asked = pb.ListRunsRequest(api_key=bearer(request), query=run_query(request))
    return JsonReply(to_json(await gateway_of(request).accounts.ListRuns(asked)))
