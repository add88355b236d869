"""Every call is part of an OpenTelemetry trace, which its log lines and errors name."""

import random
from collections.abc import Mapping
from functools import cache

from opentelemetry import baggage, context, trace
from opentelemetry.propagators.textmap import TextMapPropagator

from crashlab_kit.errors import StartupError
from crashlab_kit.version import VERSION

Attributes = Mapping[str, str | int]
Headers = Mapping[str, str]

_RUN_ID = "crashlab.run_id"

tracer = trace.get_tracer("crashlab", VERSION)


@cache
def propagator() -> TextMapPropagator:
    try:
        from opentelemetry import propagate  # Importing it reads the variable.
    except ValueError as error:
        raise StartupError(f"OTEL_PROPAGATORS: {error}") from error
    return propagate.get_global_textmap()


@cache
def trace_header_names() -> frozenset[str]:
    return frozenset(name.lower() for name in propagator().fields)


def _parent(headers: Headers | None) -> context.Context:
    if headers is None:
        return context.get_current()
    if trace_header_names().isdisjoint(headers):  # Finding nothing is not cheap.
        return context.Context()
    return propagator().extract(headers, context.Context())


class ServerSpan:
    """The span of a call that this process serves. `with span:` makes it the current one."""

    def __init__(self, name: str, headers: Headers | None, attributes: Attributes) -> None:
        """With no headers, the call was made in this process, and continues the current trace."""
        parent = _parent(headers)
        self._span = tracer.start_span(name, parent, trace.SpanKind.SERVER, attributes)
        if not self._span.get_span_context().is_valid:
            # Without its SDK, OpenTelemetry makes no ids, and logs and errors still need one.
            ids = trace.SpanContext(random.getrandbits(128), random.getrandbits(64), False)
            self._span = trace.NonRecordingSpan(ids)
        if self._span.is_recording() and (run_id := baggage.get_baggage(_RUN_ID, parent)):
            self._span.set_attribute(_RUN_ID, str(run_id))
        self._context = trace.set_span_in_context(self._span, parent)

    def __enter__(self) -> None:
        self._outer = context.attach(self._context)

    def __exit__(self, *_error: object) -> None:
        context.detach(self._outer)

    @property
    def trace_id(self) -> str:
        return trace.format_trace_id(self._span.get_span_context().trace_id)

    def describe(self, name: str, attributes: Attributes, *, failure: str | None = None) -> None:
        """What is known only once the call has an outcome."""
        self._span.update_name(name)
        self._span.set_attributes(attributes)
        if failure is not None:
            self._span.set_status(trace.StatusCode.ERROR, failure)

    def end(self) -> None:
        self._span.end()


def current_trace_id() -> str | None:
    ids = trace.get_current_span().get_span_context()
    return trace.format_trace_id(ids.trace_id) if ids.is_valid else None


def onward_headers() -> Headers:
    """For the calls that the current one makes."""
    headers: dict[str, str] = {}
    propagator().inject(headers)
    return headers


def name_run(run_id: str) -> None:
    """On the current span, and as baggage for the services that know nothing of runs."""
    if (span := trace.get_current_span()).is_recording():
        span.set_attribute(_RUN_ID, run_id)
        context.attach(baggage.set_baggage(_RUN_ID, run_id))  # It is detached with the span.
