"""A run's Ethereum JSON-RPC endpoint. Each request, in a batch too, is one call to runs."""

import asyncio
import json
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from crashlab_gateway.api.openapi import RUN_ID, operation
from crashlab_gateway.api.reading import read_json, run_access, token_in_url_or_bearer
from crashlab_gateway.api.values import kept, redacted
from crashlab_gateway.errors import error_response
from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.limits.rates import Rate, RateLimited
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.json_rpc import SEND_METHOD, RpcCode
from crashlab_protos.json_form import Json
from crashlab_protos.v1.rpc_pb2 import RpcCall, RpcError
from crashlab_protos.v1.runs_pb2 import CallToolRequest
from crashlab_protos.v1.tools_pb2 import Call

MAX_BATCH = 100

router = APIRouter(prefix="/v1/runs/{runId}", tags=["tools"])

_RPC_CODES = {
    Code.RATE_LIMITED: RpcCode.RATE_LIMITED,
    Code.INTERNAL: RpcCode.INTERNAL,
    Code.UNAVAILABLE: RpcCode.INTERNAL,
}
_GAP_PAUSES_S = (0.25, 0.75)
"""Transactions that were sent together can arrive out of order, so one that is early waits."""
_ETHERS_CACHE_S = 0.26
"""Ethers reuses any answer for 250 ms. A real network is slower; here it would reuse a nonce."""
_ONE_OR_A_BATCH = {"type": ["object", "array"]}


class _Answer(NamedTuple):
    body: Json
    failure: ServiceError | None = None
    """Set when the node gave no answer, which HTTP then says too."""


def _error(request_id: object, error: RpcError) -> Json:
    data = {"data": error.data} if error.HasField("data") else {}
    fields = {"code": error.code, "message": error.message, **data}
    return {"jsonrpc": "2.0", "id": request_id, "error": fields}


def _invalid(message: str) -> Json:
    return _error(None, RpcError(code=RpcCode.INVALID_REQUEST, message=message))


async def _ask_node(request: Request, request_id: object, call: RpcCall) -> Json:
    gateway, access = gateway_of(request), run_access(request)
    await gateway.rates.spend(Rate.TOOL_CALLS, request)
    access.credential = token_in_url_or_bearer(request)
    sends = call.method == SEND_METHOD
    asked = CallToolRequest(access=access, call=Call(transaction=call) if sends else Call(rpc=call))
    reply = (await gateway.call_tool(asked)).reply
    for pause_s in _GAP_PAUSES_S:
        if not reply.transaction.error.message.startswith("nonce too high"):
            break
        await asyncio.sleep(pause_s)
        await gateway.rates.spend(Rate.TOOL_CALLS, request)
        reply = (await gateway.call_tool(asked)).reply
    answer = reply.transaction if sends else reply.rpc
    if answer.HasField("error"):
        return _error(request_id, answer.error)
    result = reply.transaction.hash if sends else json.loads(reply.rpc.result)
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


async def _answer(request: Request, item: Any) -> _Answer:
    if not (isinstance(item, dict) and isinstance(item.get("method"), str)):
        return _Answer(_invalid('A request is an object with a "method".'))
    request_id = item.get("id")
    if not isinstance(request_id, str | int | None):
        return _Answer(_invalid('A request\'s "id" is a string or an integer.'))
    params = redacted(json.dumps(item.get("params", []), separators=(",", ":")))
    try:
        call = RpcCall(method=kept(item["method"]), params=params)
        return _Answer(await _ask_node(request, request_id, call))
    except ServiceError as failure:
        error = RpcError(code=_RPC_CODES.get(failure.code, RpcCode.SERVER), message=failure.message)
        return _Answer(_error(request_id, error), failure)


def _failed(body: Json | list[Json], failure: ServiceError) -> Response:
    """With the status and the headers that the failure has on any other route."""
    usual = error_response(failure)
    headers = {name: value for name, value in usual.headers.items() if name != "content-length"}
    return JSONResponse(body, usual.status_code, headers)


async def _answer_batch(request: Request, items: list[Any]) -> Response:
    if not 0 < len(items) <= MAX_BATCH:
        return JSONResponse(_invalid(f"A batch holds 1 to {MAX_BATCH} requests."))
    answers: list[Json] = []
    for item in items:  # In order, since one transaction may need the one before.
        body, failure = await _answer(request, item)
        if (
            failure
            and not answers
            and (failure.code is Code.UNAUTHORIZED or isinstance(failure, RateLimited))
        ):
            return _failed(body, failure)
        answers.append(body)
    return JSONResponse(answers)


def _has_a_send(asked: Any) -> bool:
    items = asked if isinstance(asked, list) else [asked]
    return any(isinstance(item, dict) and item.get("method") == SEND_METHOD for item in items)


_DESCRIBED = operation(
    "callNode",
    "Ethereum JSON-RPC, for a run that was opened with a `wallet`",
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
        asked = await read_json(request)
    except ServiceError as failure:
        return _failed(_error(None, RpcError(code=RpcCode.PARSE, message=failure.message)), failure)
    if isinstance(asked, list):
        response = await _answer_batch(request, asked)
    else:
        body, unanswered = await _answer(request, asked)
        response = _failed(body, unanswered) if unanswered else JSONResponse(body)
    # Of the common libraries, ethers alone does not name itself.
    if "user-agent" not in request.headers and _has_a_send(asked):
        await asyncio.sleep(_ETHERS_CACHE_S)
    return response
