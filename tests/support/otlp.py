"""An OTLP/gRPC receiver on loopback, which keeps the spans that it is sent."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc


@dataclass(frozen=True)
class Span:
    service: str
    name: str
    trace_id: str
    span_id: str
    parent_id: str
    attributes: dict
    is_client: bool
    resource: dict


def _attributes(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}


class Receiver(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self, port):
        self.exports = []
        """Every request, whole."""
        self.variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{port}",
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }
        """The environment that makes a server export here."""

    def Export(self, request, context):
        self.exports.append(request)
        return trace_service_pb2.ExportTraceServiceResponse()

    def callers(self, trace_id):
        """For each span of a server, that of the server which called it, or None."""
        spans = {span.span_id: span for span in self.spans(trace_id)}

        def caller(span):
            parent = spans.get(span.parent_id)
            return caller(parent) if parent and parent.is_client else parent

        return [(span, caller(span)) for span in spans.values() if not span.is_client]

    def spans(self, trace_id=None):
        return [
            Span(
                service=_attributes(process.resource.attributes)["service.name"],
                name=span.name,
                trace_id=span.trace_id.hex(),
                span_id=span.span_id.hex(),
                parent_id=span.parent_span_id.hex(),
                attributes=_attributes(span.attributes),
                is_client=span.kind == span.SPAN_KIND_CLIENT,
                resource=_attributes(process.resource.attributes),
            )
            for export in list(self.exports)
            for process in export.resource_spans
            for scope in process.scope_spans
            for span in scope.spans
            if trace_id in (None, span.trace_id.hex())
        ]


@contextmanager
def otlp_receiver():
    with ThreadPoolExecutor(2) as threads:
        server = grpc.server(threads)
        receiver = Receiver(server.add_insecure_port("127.0.0.1:0"))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(receiver, server)
        server.start()
        try:
            yield receiver
        finally:
            server.stop(None).wait()
