"""Around every request: a span, a metric, a log line, and a proper reply if we have a bug.

All three name the route's template, never the URL, since some URLs hold tokens.
"""

import time
from functools import cache
from http import HTTPMethod

import structlog
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crashlab_gateway.errors import BUG, error_response
from crashlab_gateway.health import PROBES
from crashlab_kit.telemetry.logs import log_calls
from crashlab_kit.telemetry.metrics import HTTP_SECONDS
from crashlab_kit.telemetry.tracing import Headers, ServerSpan, name_run, trace_header_names

log = structlog.get_logger()

# W3C lets a longer `tracestate` be dropped, and gRPC would refuse the calls that carried it.
_MAX_TRACE_HEADER_CHARS = 512

# The messages that begin a reply, and the status of those that name none.
_REPLIES = {
    "http.response.start": None,
    "websocket.http.response.start": None,
    "websocket.accept": 101,
    "websocket.close": 403,
}

_seconds = cache(HTTP_SECONDS.labels)


def _route(scope: Scope) -> str:
    return getattr(scope.get("route"), "path", "unmatched")


def record_request(method: str, scope: Scope, status: int, seconds: float) -> None:
    route = _route(scope)
    _seconds(method, route, status).observe(seconds)
    line = {"method": method, "route": route, "status": status, "ms": round(seconds * 1_000, 1)}
    if route in PROBES and status == 200:
        log.debug("request", **line)
    else:
        log_calls("request", [line])


def _record(scope: Scope, status: int, span: ServerSpan, seconds: float) -> None:
    method, route = scope.get("method", "GET"), _route(scope)  # A socket's handshake is a GET.
    method = method if method in HTTPMethod.__members__ else "OTHER"
    record_request(method, scope, status, seconds)
    span.describe(
        f"{method} {route}",
        {"http.request.method": method, "http.route": route, "http.response.status_code": status},
        failure="" if status >= 500 else None,
    )
    # Until a call has succeeded, what stands for the run's id could be anything, even a token.
    if status < 400 and (run_id := scope.get("path_params", {}).get("runId")):
        name_run(run_id)


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # Our services believe the baggage that reaches them, so a stranger's stops here.
        names = trace_header_names() - {"baggage"}
        self._trace_headers = {name.encode(): name for name in names}

    def _callers_trace(self, scope: Scope) -> Headers:
        return {
            self._trace_headers[name]: value.decode("latin-1")
            for name, value in scope["headers"]
            if name in self._trace_headers and len(value) <= _MAX_TRACE_HEADER_CHARS
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started_s, replied = time.perf_counter(), False

        async def observed_send(message: Message) -> None:
            nonlocal replied
            if not replied and message["type"] in _REPLIES:
                replied = True
                named = b"x-trace-id", span.trace_id.encode()  # For the caller, and a proxy's log.
                message["headers"] = [*message.get("headers", ()), named]
                status = _REPLIES[message["type"]] or message["status"]
                _record(scope, status, span, time.perf_counter() - started_s)
            await send(message)

        span = ServerSpan("HTTP", self._callers_trace(scope), {})
        with span:
            try:
                await self._app(scope, receive, observed_send)
            except ClientDisconnect:
                pass
            except Exception:
                log.exception("request_failed")
                if not replied:
                    await error_response(BUG)(scope, receive, observed_send)
            finally:
                span.end()
