"""Whether, and how, a process exports its spans."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from crashlab_kit.telemetry.tracing import Tracer


def _otlp_setting(name: str) -> str | None:
    return os.getenv(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")


@contextmanager
def traces(service_name: str) -> Iterator[None]:
    """Export the process's spans, if there is somewhere to."""
    default = "otlp" if _otlp_setting("ENDPOINT") else "none"
    if os.getenv("OTEL_TRACES_EXPORTER", default) != "otlp":
        yield
        return
    from crashlab_kit.telemetry import otlp

    with otlp.exporting(service_name, over_http=_otlp_setting("PROTOCOL") == "http/protobuf"):
        Tracer.span = otlp.RecordedSpan
        yield
