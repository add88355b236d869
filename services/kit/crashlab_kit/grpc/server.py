"""Services on a gRPC port, with TLS, health, reflection and a graceful stop."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import Any, NoReturn

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha import reflection

from crashlab_kit.errors import (
    CODE_METADATA_KEY,
    RETRY_AFTER_METADATA_KEY,
    Code,
    RateLimited,
    ServiceError,
    StartupError,
)
from crashlab_kit.grpc import health
from crashlab_kit.grpc.admission import Gate, NotAdmitted, Origin
from crashlab_kit.grpc.capacity import Capacity, Overloaded
from crashlab_kit.grpc.rpc import SHED_METADATA_KEY, Method, Service, methods_of
from crashlab_kit.readiness import Readiness
from crashlab_kit.settings import ProcessSettings, host_port

Context = grpc.aio.ServicerContext[Any, Any]

_OPTIONS = [
    # By default gRPC lets two servers share a port, and each silently gets half of the calls.
    ("grpc.so_reuseport", 0),
    # By default it hangs up on clients that ping as often as ours do.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # A frozen caller closes no socket, and runs must know when no gateway is left to serve agents.
    ("grpc.keepalive_time_ms", 5_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Nothing reads these statistics, and keeping them costs every call.
    ("grpc.enable_channelz", 0),
]


def _origin(context: Context) -> Origin:
    pairs = context.invocation_metadata() or ()
    metadata = {key: value for key, value in pairs if isinstance(value, str)}
    return Origin(metadata, context.peer_identities)


async def _abort(context: Context, error: ServiceError) -> NoReturn:
    # A code is passed on to the user, who is not to blame when one service turns away another.
    trailers = [] if isinstance(error, NotAdmitted) else [(CODE_METADATA_KEY, error.code.value)]
    if isinstance(error, Overloaded):
        trailers.append((SHED_METADATA_KEY, "1"))
    if isinstance(error, RateLimited):
        trailers.append((RETRY_AFTER_METADATA_KEY, str(error.retry_after_s)))
    if error.trace_id:
        trailers.append(("x-trace-id", error.trace_id))
    await context.abort(error.code.grpc_status, error.message, tuple(trailers))


def _handler(method: Method, streams: set[asyncio.Timeout]) -> "grpc.RpcMethodHandler[Any, Any]":
    async def unary(request: Message, context: Context) -> Message:
        try:
            return await method.unary(request, _origin(context))
        except ServiceError as error:
            await _abort(context, error)

    async def stream(request: Message, context: Context) -> None:
        responses, cutoff = method.stream(request, _origin(context)), asyncio.timeout(None)
        try:
            async with aclosing(responses), cutoff:
                streams.add(cutoff)
                try:
                    async for response in responses:
                        await context.write(response)
                finally:
                    streams.remove(cutoff)
        except ServiceError as error:
            await _abort(context, error)
        except TimeoutError:  # Merely cancelled, it would send no status and the call would linger.
            await _abort(context, ServiceError(Code.UNAVAILABLE, "The service is stopping."))

    parse = GetMessageClass(method.descriptor.input_type).FromString
    serialize = GetMessageClass(method.descriptor.output_type).SerializeToString
    if method.descriptor.server_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, parse, serialize)
    return grpc.unary_unary_rpc_method_handler(unary, parse, serialize)


def _bind(server: grpc.aio.Server, address: str, tls: grpc.ServerCredentials | None) -> int:
    try:
        return server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    except RuntimeError as error:
        raise StartupError(f"Cannot serve gRPC on {address}. Set --grpc-port.") from error


@asynccontextmanager
async def grpc_server(
    name: str,
    services: Sequence[Service],
    settings: ProcessSettings,
    *,
    gate: Gate,
    readiness: Readiness,
    tls: grpc.ServerCredentials | None = None,
) -> AsyncIterator[int]:
    """Serve until the block ends, and give the port that was bound."""
    server = grpc.aio.server(options=_OPTIONS)
    streams: set[asyncio.Timeout] = set()
    capacity = Capacity(name, settings)
    names = [service.descriptor.full_name for service in services]
    for full_name, service in zip(names, services, strict=True):
        methods = methods_of([service], capacity, gate)
        handlers = {each.descriptor.name: _handler(each, streams) for each in methods}
        # Not as registered methods: then grpc.aio walks through all of them on each call.
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(full_name, handlers)])

    status = health.Health(names, readiness)
    server.add_generic_rpc_handlers([status.handler()])
    reflected = [*names, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(reflected, server)

    port = _bind(server, host_port(settings.host, settings.grpc_port), tls)
    await server.start()
    try:
        yield port
    finally:
        status.close()
        for cutoff in streams:  # They would outlast any grace, and their readers can resume.
            cutoff.reschedule(0)
        await server.stop(settings.grace_seconds)
