"""What happens around every call to a service, whether it came over a socket or not.

A service is a plain class: the RPC `CheckSwap` is its method `check_swap(request)`, which returns
the response (or yields them, for a stream) and raises `ServiceError` to fail.

Around it, outermost first: the span and the metric, the gate, the bound on calls in flight. So a
refusal is counted, and a stranger takes no room.
"""

import re
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import structlog
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from grpc import StatusCode
from opentelemetry import propagate, trace

from crashlab_kit.admission import Gate, Origin, current_caller
from crashlab_kit.capacity import Capacity
from crashlab_kit.errors import OUR_FAULT, Code, ServiceError
from crashlab_kit.metrics import RPC_SECONDS
from crashlab_kit.tracing import tracer

log = structlog.get_logger()

SHED_METADATA_KEY = "crashlab-shed"


class Service(Protocol):
    descriptor: ClassVar[ServiceDescriptor]


@dataclass(frozen=True)
class Method:
    """One RPC of a service, with its span, its metric and its errors."""

    descriptor: MethodDescriptor
    handler: Callable[[Any], Any]
    capacity: Capacity
    gate: Gate

    @cached_property
    def path(self) -> str:
        return f"/{self.descriptor.containing_service.full_name}/{self.descriptor.name}"

    async def unary(self, request: Message, origin: Origin | None) -> Message:
        with self._observed(origin) as span, _current(span):
            self._admit(origin)
            with self.capacity.calls:
                response: Message = await self.handler(request)
                return response

    async def stream(
        self, request: Message, origin: Origin | None
    ) -> AsyncGenerator[Message, None]:
        with self._observed(origin) as span:
            self._admit(origin)
            with self.capacity.streams:
                async with aclosing(self.handler(request)) as responses:
                    while True:
                        # The span is current only between yields: the reader's context is its own.
                        with _current(span):
                            response = await anext(responses, None)
                        if response is None:
                            return
                        yield response

    def _admit(self, origin: Origin | None) -> None:
        if origin is not None:
            current_caller.set(self.gate.admit(origin))  # Each such call is a task of its own.

    @contextmanager
    def _observed(self, origin: Origin | None) -> Iterator[trace.Span]:
        """Without an origin, the call was made in this process and its trace is already current."""
        service, name = self.descriptor.containing_service.name, self.descriptor.name
        span = tracer.start_span(
            self.path[1:],
            context=None if origin is None else propagate.extract(origin.metadata),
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


def methods_of(
    services: Iterable[Service], capacity: Capacity, gate: Gate | None = None
) -> list[Method]:
    def snake_case(name: str) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()

    return [
        Method(method, getattr(service, snake_case(method.name)), capacity, gate or Gate())
        for service in services
        for method in service.descriptor.methods
    ]
