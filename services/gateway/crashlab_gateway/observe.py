"""Around every request: a span, a metric, a log line, and a proper reply if we have a bug.

All three name the route's template, never the URL, since some URLs hold tokens.
"""

import time
from functools import cache
from http import HTTPMethod

import structlog
from opentelemetry import context, trace
from opentelemetry.context import Context
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crashlab_gateway.errors import error_response
from crashlab_gateway.health import PROBES
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.metrics import HTTP_SECONDS
from crashlab_kit.tracing import TRACE_HEADERS, callers_trace, current_trace_id, tracer

log = structlog.get_logger()

_BUG = ServiceError(Code.INTERNAL, "The lab failed; its log has the cause.")
# W3C lets a longer `tracestate` be dropped, and gRPC would refuse the calls that carried it.
_MAX_TRACE_HEADER_CHARS = 512
_TRACE_HEADERS = {name.lower().encode(): name for name in TRACE_HEADERS}

_seconds = cache(HTTP_SECONDS.labels)


def _callers_trace(scope: Scope) -> Context:
    return callers_trace(
        {
            _TRACE_HEADERS[name]: value.decode("latin-1")
            for name, value in scope["headers"]
            if name in _TRACE_HEADERS and len(value) <= _MAX_TRACE_HEADER_CHARS
        }
    )


def _record(scope: Scope, status: int, span: trace.Span, seconds: float) -> None:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
    route = getattr(scope.get("route"), "path", "unmatched")
    _seconds(method, route, status).observe(seconds)
    write = log.debug if route in PROBES and status == 200 else log.info
    write("request", method=method, route=route, status=status, ms=round(seconds * 1_000, 1))
    span.update_name(f"{method} {route}")
    span.set_attributes(
        {"http.request.method": method, "http.route": route, "http.response.status_code": status}
    )
    # Until a call has succeeded, what stands for the run's id could be anything, even a token.
    if status < 400 and (run_id := scope.get("path_params", {}).get("runId")):
        span.set_attribute("crashlab.run_id", run_id)
    if status >= 500:
        span.set_status(trace.StatusCode.ERROR)


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started_s, replied = time.perf_counter(), False

        async def observed_send(message: Message) -> None:
            nonlocal replied
            if message["type"] == "http.response.start":
                replied = True
                if trace_id := current_trace_id():  # For the caller, and for a proxy's log.
                    named = b"x-trace-id", trace_id.encode()
                    message["headers"] = [*message.get("headers", ()), named]
                _record(scope, message["status"], span, time.perf_counter() - started_s)
            await send(message)

        parent = _callers_trace(scope)
        span = tracer.start_span("HTTP", parent, trace.SpanKind.SERVER)
        outer = context.attach(trace.set_span_in_context(span))
        try:
            await self._app(scope, receive, observed_send)
        except ClientDisconnect:
            pass
        except Exception:
            log.exception("request_failed")
            if not replied:
                await error_response(_BUG)(scope, receive, observed_send)
        finally:
            context.detach(outer)
            span.end()
