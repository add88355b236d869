"""A run's Ethereum JSON-RPC endpoint, over HTTP."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from crashlab_gateway.api.json_rpc_messages import MAX_MESSAGE_BYTES, Message, unanswered, unread
from crashlab_gateway.api.openapi import RUN_ID, operation
from crashlab_gateway.api.reading import read_bytes
from crashlab_gateway.errors import error_response
from crashlab_kit.errors import Code, RateLimited, ServiceError

router = APIRouter(prefix="/v1/runs/{runId}", tags=["tools"])

_ONE_OR_A_BATCH = {"type": ["object", "array"]}


class _Post(Message):
    def refuses_batch(self, failure: ServiceError) -> bool:
        return failure.code is Code.UNAUTHORIZED or isinstance(failure, RateLimited)


def _failed(body: object, failure: ServiceError) -> Response:
    """With the status and the headers that the failure has on any other route."""
    usual = error_response(failure)
    headers = {name: value for name, value in usual.headers.items() if name != "content-length"}
    return JSONResponse(body or unanswered(None, failure), usual.status_code, headers)


_DESCRIBED = operation(
    "callNode",
    "Ethereum JSON-RPC, for a run whose `layer` is `rpc`",
    reply=_ONE_OR_A_BATCH,
    credentials=["runTokenInQuery", "runToken"],
    parameters=[RUN_ID],
    other_replies={
        str(status): {
            "description": "The node was not reached. The body is a JSON-RPC error.",
            "content": {"application/json": {"schema": {"type": "object"}}},
        }
        for status in (400, 401, 409, 413, 429, 503, 504)
    },
)
_DESCRIBED["openapi_extra"]["requestBody"] = {
    "required": True,
    "content": {"application/json": {"schema": _ONE_OR_A_BATCH}},
}


@router.post("/rpc", **_DESCRIBED)
async def call_node(request: Request) -> Response:
    try:
        asked = await read_bytes(request, MAX_MESSAGE_BYTES)
    except ServiceError as too_large:
        return _failed(unread(too_large).body, too_large)
    body, failure = await _Post(request).answer(asked)
    if failure:
        return _failed(body, failure)
    return Response(media_type="application/json") if body is None else JSONResponse(body)
