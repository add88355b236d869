"""One shape for every error, whichever layer it comes from."""

from collections.abc import Iterator

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Match

from crashlab_kit.errors import Code, RateLimited, ServiceError, invalid
from crashlab_kit.telemetry.tracing import current_trace_id

BUG = ServiceError(Code.INTERNAL, "The lab failed; its log has the cause.")


def error_response(error: ServiceError) -> JSONResponse:
    body = {"code": error.code, "message": error.message, "traceId": current_trace_id()}
    response = JSONResponse({"error": body}, error.code.http_status)
    if isinstance(error, RateLimited):
        response.headers["Retry-After"] = str(error.retry_after_s)
    elif error.code is Code.UNAVAILABLE:
        response.headers["Retry-After"] = "1"
    elif error.code is Code.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def on_service_error(_request: Request, error: ServiceError) -> JSONResponse:
    return error_response(error)


def _methods_at(request: Request) -> Iterator[str]:
    """Starlette names only those of the first route, and a path can have several."""
    for method in ("GET", "HEAD", "POST"):
        scope = {**request.scope, "method": method}
        if any(route.matches(scope)[0] is Match.FULL for route in request.app.routes):
            yield method


async def on_routing_error(request: Request, error: HTTPException) -> JSONResponse:
    match error.status_code:
        case 404:
            known = ServiceError(Code.NOT_FOUND, "There is no such route. See /openapi.json.")
        case 405:
            message = f"This route does not take {request.method}. See /openapi.json."
            known = ServiceError(Code.METHOD_NOT_ALLOWED, message)
        case _:
            known = invalid(error.detail)
    response = error_response(known)
    response.headers.update(error.headers or {})
    if known.code is Code.METHOD_NOT_ALLOWED:
        response.headers["Allow"] = ", ".join(_methods_at(request))
    return response
