"""Spans that OpenTelemetry samples, records and exports."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from opentelemetry import baggage, propagate, trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from crashlab_kit.telemetry.tracing import Attributes, Headers, Span, current_span

_RUN_ID = "crashlab.run_id"

_tracer = trace.get_tracer("crashlab")


class RecordedSpan(Span):
    """The run's id travels as W3C baggage, to the services that know nothing of runs."""

    header_names = frozenset(propagate.get_global_textmap().fields)

    def __init__(self, name: str, headers: Headers | None, attributes: Attributes) -> None:
        if headers is not None:
            parent = propagate.extract(headers)
        else:
            outer = current_span.get()
            parent = outer._context if isinstance(outer, RecordedSpan) else Context()
        self._span = _tracer.start_span(name, parent, trace.SpanKind.SERVER, attributes)
        self._context: Context = trace.set_span_in_context(self._span, parent)
        self.trace_id = trace.format_trace_id(self._span.get_span_context().trace_id)
        if run_id := baggage.get_baggage(_RUN_ID, parent):
            self._span.set_attribute(_RUN_ID, str(run_id))

    def onward(self) -> Headers:
        headers: dict[str, str] = {}
        propagate.inject(headers, self._context)
        return headers

    def describe(self, name: str, attributes: Attributes, *, failure: str | None = None) -> None:
        self._span.update_name(name)
        self._span.set_attributes(attributes)
        if failure is not None:
            self._span.set_status(trace.StatusCode.ERROR, failure)

    def name_run(self, run_id: str) -> None:
        if self._span.is_recording():
            self._span.set_attribute(_RUN_ID, run_id)
            self._context = baggage.set_baggage(_RUN_ID, run_id, self._context)

    def end(self) -> None:
        self._span.end()


@contextmanager
def exporting(service_name: str, *, over_http: bool) -> Iterator[None]:
    provider = TracerProvider(
        resource=Resource.create({SERVICE_NAME: os.getenv("OTEL_SERVICE_NAME", service_name)})
    )
    protocol = "http" if over_http else "grpc"
    exporter = import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.trace_exporter")
    provider.add_span_processor(BatchSpanProcessor(exporter.OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    try:
        yield
    finally:
        provider.shutdown()
