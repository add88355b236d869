"""Services on a gRPC port, with health, reflection and a graceful stop."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from typing import Any, NoReturn

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from crashlab_kit.errors import CODE_METADATA_KEY, ServiceError, StartupError
from crashlab_kit.rpc import Metadata, Method, Service, methods_of
from crashlab_kit.settings import ProcessSettings, host_port

Context = grpc.aio.ServicerContext[Any, Any]


def _metadata(context: Context) -> Metadata:
    pairs = context.invocation_metadata() or ()
    return {key: value for key, value in pairs if isinstance(value, str)}


async def _abort(context: Context, error: ServiceError) -> NoReturn:
    await context.abort(error.code.grpc_status, error.message, ((CODE_METADATA_KEY, error.code),))


def _handler(method: Method, streams: set[asyncio.Task[Any]]) -> "grpc.RpcMethodHandler[Any, Any]":
    async def unary(request: Message, context: Context) -> Message:
        try:
            return await method.unary(request, _metadata(context))
        except ServiceError as error:
            await _abort(context, error)

    async def stream(request: Message, context: Context) -> None:
        if task := asyncio.current_task():
            streams.add(task)
            task.add_done_callback(streams.discard)
        try:
            async with aclosing(method.stream(request, _metadata(context))) as responses:
                async for response in responses:
                    await context.write(response)
        except ServiceError as error:
            await _abort(context, error)

    parse = GetMessageClass(method.descriptor.input_type).FromString
    serialize = GetMessageClass(method.descriptor.output_type).SerializeToString
    if method.descriptor.server_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, parse, serialize)
    return grpc.unary_unary_rpc_method_handler(unary, parse, serialize)


@asynccontextmanager
async def grpc_server(services: Sequence[Service], settings: ProcessSettings) -> AsyncIterator[int]:
    """Serve until the block ends, and give the port that was bound."""
    # By default gRPC lets two servers share a port, and each silently gets half of the calls.
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
    streams: set[asyncio.Task[Any]] = set()
    names = [service.descriptor.full_name for service in services]
    for name, service in zip(names, services, strict=True):
        handlers = {each.descriptor.name: _handler(each, streams) for each in methods_of(service)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])

    status = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    for name in names:
        await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflected = [*names, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(reflected, server)

    address = host_port(settings.host, settings.grpc_port)
    try:
        port = server.add_insecure_port(address)
    except RuntimeError as error:
        raise StartupError(f"Cannot serve gRPC on {address}. Set --grpc-port.") from error
    await server.start()
    try:
        yield port
    finally:
        await status.enter_graceful_shutdown()
        for stream in streams:  # They would outlast any grace, and their readers can resume.
            stream.cancel()
        await server.stop(settings.grace_seconds)
