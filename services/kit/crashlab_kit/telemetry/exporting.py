"""Setting up OpenTelemetry's SDK from its standard variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from opentelemetry import trace

from crashlab_kit.errors import StartupError
from crashlab_kit.settings import listed
from crashlab_kit.telemetry.tracing import propagator
from crashlab_kit.version import VERSION

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter

_OTLP_EXPORTERS = {"grpc": "otlp_proto_grpc", "http/protobuf": "otlp_proto_http"}


def _otlp_setting(name: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")


def _exporter(name: str) -> "SpanExporter":
    if name == "otlp":
        protocol = _otlp_setting("PROTOCOL") or "grpc"
        if protocol not in _OTLP_EXPORTERS:
            raise StartupError(f"The OTLP protocol must be grpc or http/protobuf; got {protocol}.")
        name = _OTLP_EXPORTERS[protocol]
    installed = entry_points(group="opentelemetry_traces_exporter")
    if name not in installed.names:
        raise StartupError(f"OTEL_TRACES_EXPORTER names {name}, which is not installed.")
    exporter: SpanExporter = installed[name].load()()
    return exporter


@contextmanager
def traces(service_name: str) -> Iterator[None]:
    """Export the process's spans, if there is somewhere to. The SDK reads the other variables."""
    propagator()  # So that a wrong one stops the start, and not a call.
    default = "otlp" if _otlp_setting("ENDPOINT") else "none"
    names = listed((os.getenv("OTEL_TRACES_EXPORTER") or default).lower())
    if "none" in names:
        yield
        return
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    ours = {"service.name": service_name, "service.version": VERSION}
    provider = TracerProvider(resource=Resource.create(ours).merge(OTELResourceDetector().detect()))
    for name in names:
        provider.add_span_processor(BatchSpanProcessor(_exporter(name)))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()
