"""A run's stand-ins for quote APIs. The run's node answers them, and their owners describe them."""

import json

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from crashlab_gateway.api.reading import parsed_aside, read_bytes, run_access
from crashlab_gateway.gateway import gateway_of
from crashlab_gateway.node.client import NodeError, RunNode

router = APIRouter(prefix="/v1/runs/{runId}")


@router.api_route("/apis/{path:path}", methods=["GET", "POST"], include_in_schema=False)
async def call_quote_api(request: Request) -> Response:
    gateway, access = gateway_of(request), run_access(request)
    if request.method == "GET":
        fields = dict(request.query_params)
    else:
        with gateway.missed_calls.noting_limits(access):
            fields = await parsed_aside(request, await read_bytes(request))
    endpoint = f"{request.method} /{request.path_params['path'].rstrip('/')}"
    try:
        async with gateway.counting_call(request, access):
            return JSONResponse(await RunNode(gateway.call_tool, access).ask(endpoint, [fields]))
    except NodeError as error:
        if error.data is None:  # The node turned it away before any API saw it.
            return JSONResponse({"message": error.message}, 400)
        return JSONResponse(json.loads(error.data), error.code)
