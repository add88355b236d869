"""What happens around every call to a service, whether it came over a socket or not.

A service is a plain class: the RPC `CheckSwap` is its method `check_swap(request)`, which returns
the response (or yields them, for a stream) and raises `ServiceError` to fail.
"""

import re
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import structlog
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from grpc import StatusCode
from opentelemetry import propagate, trace

from crashlab_kit.errors import OUR_FAULT, Code, ServiceError
from crashlab_kit.metrics import RPC_SECONDS
from crashlab_kit.tracing import tracer

log = structlog.get_logger()

Metadata = Mapping[str, str]


class Service(Protocol):
    descriptor: ClassVar[ServiceDescriptor]


@dataclass(frozen=True)
class Method:
    """One RPC of a service, with its span, its metric and its errors."""

    descriptor: MethodDescriptor
    handler: Callable[[Any], Any]

    @property
    def path(self) -> str:
        return f"/{self.descriptor.containing_service.full_name}/{self.descriptor.name}"

    async def unary(self, request: Message, metadata: Metadata | None) -> Message:
        with self._observed(metadata) as span, _current(span):
            response: Message = await self.handler(request)
            return response

    async def stream(
        self, request: Message, metadata: Metadata | None
    ) -> AsyncGenerator[Message, None]:
        with self._observed(metadata) as span:
            async with aclosing(self.handler(request)) as responses:
                while True:
                    # The span is current only between yields: the reader's context is its own.
                    with _current(span):
                        response = await anext(responses, None)
                    if response is None:
                        return
                    yield response

    @contextmanager
    def _observed(self, metadata: Metadata | None) -> Iterator[trace.Span]:
        """Without metadata, the call was made in this process and its trace is already current."""
        service, name = self.descriptor.containing_service.name, self.descriptor.name
        span = tracer.start_span(
            self.path[1:],
            context=None if metadata is None else propagate.extract(metadata),
            kind=trace.SpanKind.SERVER,
            attributes={"rpc.system": "grpc", "rpc.service": service, "rpc.method": name},
        )
        started_s = time.perf_counter()
        status = StatusCode.CANCELLED
        try:
            yield span
            status = StatusCode.OK
        except ServiceError as error:
            status = error.code.grpc_status
            if error.code in OUR_FAULT:
                span.set_status(trace.StatusCode.ERROR, error.message)
            raise
        finally:
            RPC_SECONDS.labels(service, name, status.name).observe(time.perf_counter() - started_s)
            span.set_attribute("rpc.grpc.status_code", status.value[0])
            span.end()


@contextmanager
def _current(span: trace.Span) -> Iterator[None]:
    """Run a handler in its span. A bug's details go to the log, never to the caller."""
    with trace.use_span(span, record_exception=False, set_status_on_exception=False):
        try:
            yield
        except ServiceError:
            raise
        except Exception as error:
            log.exception("rpc_failed")
            raise ServiceError(Code.INTERNAL, "The lab failed; its log has the cause.") from error


def methods_of(service: Service) -> list[Method]:
    def snake_case(name: str) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()

    return [
        Method(method, getattr(service, snake_case(method.name)))
        for method in service.descriptor.methods
    ]
