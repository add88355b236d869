"""What happens around every call to a service, whether it came over a socket or not.

A service is a plain class: the RPC `CheckSwap` is its method `check_swap(request)`, which returns
the response (or yields them, for a stream) and raises `ServiceError` to fail.

Around it, outermost first: the span and the metric, the gate, the bound on calls in flight. So a
refusal is counted, and a stranger takes no room.
"""

import re
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Protocol

import structlog
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from grpc import StatusCode
from prometheus_client import Histogram

from crashlab_kit.errors import OUR_FAULT, Code, ServiceError
from crashlab_kit.grpc.admission import Gate, Origin, current_caller
from crashlab_kit.grpc.capacity import Capacity
from crashlab_kit.telemetry.metrics import RPC_SECONDS
from crashlab_kit.telemetry.tracing import Attributes, ServerSpan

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
    def name(self) -> str:
        return f"{self.descriptor.containing_service.full_name}/{self.descriptor.name}"

    @cached_property
    def span_attributes(self) -> Attributes:
        service, name = self.descriptor.containing_service.name, self.descriptor.name
        return {"rpc.system": "grpc", "rpc.service": service, "rpc.method": name}

    async def unary(self, request: Message, origin: Origin | None) -> Message:
        with _Observed(self, origin) as span, span:
            self._admit(origin)
            with self.capacity.calls:
                response: Message = await self.handler(request)
                return response

    async def stream(
        self, request: Message, origin: Origin | None
    ) -> AsyncGenerator[Message, None]:
        with _Observed(self, origin) as span:
            self._admit(origin)
            with self.capacity.streams:
                async with aclosing(self.handler(request)) as responses:
                    while True:
                        # The span is current only between yields: the reader's context is its own.
                        with span:
                            response = await anext(responses, None)
                        if response is None:
                            return
                        yield response

    def _admit(self, origin: Origin | None) -> None:
        if origin is not None:
            current_caller.set(self.gate.admit(origin))  # Each such call is a task of its own.


@cache
def _outcome(method: MethodDescriptor, status: StatusCode) -> tuple[Histogram, Attributes]:
    seconds = RPC_SECONDS.labels(method.containing_service.name, method.name, status.name)
    return seconds, {"rpc.grpc.status_code": status.value[0]}


class _Observed:
    """A call's span and its metric. A bug's details go to the log, never to the caller.

    It is a class because it is around every call, and a generator costs twice as much.
    """

    def __init__(self, method: Method, origin: Origin | None) -> None:
        self._method = method
        self._span = ServerSpan(method.name, origin and origin.metadata, method.span_attributes)

    def __enter__(self) -> ServerSpan:
        self._started_s = time.perf_counter()
        return self._span

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            self._end(StatusCode.OK)
        elif isinstance(error, ServiceError):
            self._fail(error)
        elif isinstance(error, Exception):
            with self._span:
                log.error("rpc_failed", exc_info=error)
            bug = ServiceError(Code.INTERNAL, "The lab failed; its log has the cause.")
            self._fail(bug)
            raise bug from error
        else:
            self._end(StatusCode.CANCELLED)

    def _fail(self, error: ServiceError) -> None:
        error.trace_id = self._span.trace_id
        self._end(error.code.grpc_status, error.message if error.code in OUR_FAULT else None)

    def _end(self, status: StatusCode, failure: str | None = None) -> None:
        seconds, attributes = _outcome(self._method.descriptor, status)
        seconds.observe(time.perf_counter() - self._started_s)
        self._span.describe(self._method.name, attributes, failure=failure)
        self._span.end()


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
