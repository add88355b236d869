"""OpenTelemetry traces, exported over OTLP as the standard OTEL_* variables say."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from opentelemetry import trace
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import DEFAULT_OFF

tracer = trace.get_tracer("crashlab")


def current_trace_id() -> str | None:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None


def _otlp_setting(name: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")


@contextmanager
def traces(service_name: str) -> Iterator[None]:
    """Trace the process. With nowhere to export to, spans go unrecorded but logs keep their ids."""
    default = "otlp" if _otlp_setting("ENDPOINT") else "none"
    exporting = os.getenv("OTEL_TRACES_EXPORTER", default) == "otlp"
    provider = TracerProvider(
        resource=Resource.create({SERVICE_NAME: os.getenv("OTEL_SERVICE_NAME", service_name)}),
        sampler=None if exporting else DEFAULT_OFF,
    )
    if exporting:
        protocol = "http" if _otlp_setting("PROTOCOL") == "http/protobuf" else "grpc"
        otlp = import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.trace_exporter")
        provider.add_span_processor(BatchSpanProcessor(otlp.OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()
