"""OpenTelemetry traces, exported over OTLP as the standard OTEL_* variables say."""

import os
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from opentelemetry import propagate, trace
from opentelemetry.context import Context

tracer = trace.get_tracer("crashlab")

TRACE_HEADERS = frozenset(propagate.get_global_textmap().fields)


def callers_trace(headers: Mapping[str, str]) -> Context:
    """Most callers have none, which is far quicker to see than to parse."""
    return Context() if TRACE_HEADERS.isdisjoint(headers) else propagate.extract(headers)


def current_trace_id() -> str | None:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None


class _IdsOnly(trace.NoOpTracer, trace.TracerProvider):
    """With nowhere to export to, all that a span is good for is its trace's id, for the logs."""

    def get_tracer(self, *_scope: Any, **_more: Any) -> trace.Tracer:
        return self

    def start_span(
        self, name: str, context: Context | None = None, *_rest: Any, **_more: Any
    ) -> trace.Span:
        parent = trace.get_current_span(context)
        if parent.get_span_context().is_valid:
            return parent
        trace_id, span_id = random.getrandbits(128), random.getrandbits(64)
        return trace.NonRecordingSpan(trace.SpanContext(trace_id, span_id, is_remote=False))


def _otlp_setting(name: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")


@contextmanager
def traces(service_name: str) -> Iterator[None]:
    """Trace the process. With nowhere to export to, spans go unrecorded but logs keep their ids."""
    default = "otlp" if _otlp_setting("ENDPOINT") else "none"
    if os.getenv("OTEL_TRACES_EXPORTER", default) != "otlp":
        trace.set_tracer_provider(_IdsOnly())
        yield
        return
    from opentelemetry.sdk.resources import SERVICE_NAME, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(
        resource=Resource.create({SERVICE_NAME: os.getenv("OTEL_SERVICE_NAME", service_name)})
    )
    protocol = "http" if _otlp_setting("PROTOCOL") == "http/protobuf" else "grpc"
    otlp = import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.trace_exporter")
    provider.add_span_processor(BatchSpanProcessor(otlp.OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()
