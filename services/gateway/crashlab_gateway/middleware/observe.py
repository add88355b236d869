"""Around every request: a span, a metric, a log line, and a proper reply if we have a bug.

All three name the route's template, never the URL, since some URLs hold tokens.
"""

import time
from functools import cache
from http import HTTPMethod

import structlog
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crashlab_gateway.errors import error_response
from crashlab_gateway.health import PROBES
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.telemetry.logs import log_calls
from crashlab_kit.telemetry.metrics import HTTP_SECONDS
from crashlab_kit.telemetry.tracing import Headers, Span, Tracer

log = structlog.get_logger()

_BUG = ServiceError(Code.INTERNAL, "The lab failed; its log has the cause.")
# W3C lets a longer `tracestate` be dropped, and gRPC would refuse the calls that carried it.
_MAX_TRACE_HEADER_CHARS = 512

_seconds = cache(HTTP_SECONDS.labels)


def _record(scope: Scope, status: int, span: Span, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
    route = getattr(scope.get("route"), "path", "unmatched")
    _seconds(method, route, status).observe(seconds)
    line = {"method": method, "route": route, "status": status, "ms": round(seconds * 1_000, 1)}
    if route in PROBES and status == 200:
        log.debug("request", **line)
    else:
        log_calls("request", [line])
    span.describe(
        f"{method} {route}",
        {"http.request.method": method, "http.route": route, "http.response.status_code": status},
        failure="" if status >= 500 else None,
    )
    # Until a call has succeeded, what stands for the run's id could be anything, even a token.
    if status < 400 and (run_id := scope.get("path_params", {}).get("runId")):
        span.name_run(run_id)


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        # Our services believe the baggage that reaches them, so a stranger's stops here.
        names = Tracer.span.header_names - {"baggage"}
        self._trace_headers = {name.lower().encode(): name for name in names}

    def _callers_trace(self, scope: Scope) -> Headers:
        return {
            self._trace_headers[name]: value.decode("latin-1")
            for name, value in scope["headers"]
            if name in self._trace_headers and len(value) <= _MAX_TRACE_HEADER_CHARS
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started_s, replied = time.perf_counter(), False

        async def observed_send(message: Message) -> None:
            nonlocal replied
            if message["type"] == "http.response.start":
                replied = True
                named = b"x-trace-id", span.trace_id.encode()  # For the caller, and a proxy's log.
                message["headers"] = [*message.get("headers", ()), named]
                _record(scope, message["status"], span, time.perf_counter() - started_s)
            await send(message)

        span = Tracer.span("HTTP", self._callers_trace(scope), {})
        with span:
            try:
                await self._app(scope, receive, observed_send)
            except ClientDisconnect:
                pass
            except Exception:
                log.exception("request_failed")
                if not replied:
                    await error_response(_BUG)(scope, receive, observed_send)
            finally:
                span.end()
