"""gRPC's health protocol, which asks for no credential.

The name "" says whether to send this replica calls. A service's name adds its dependencies.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from crashlab_kit.readiness import ANSWER_LIFE_S, Readiness

Context = grpc.aio.ServicerContext[Any, Any]

SERVICE_NAME = "grpc.health.v1.Health"
FAULTS_METADATA_KEY = "crashlab-faults"
"""The trailer in which a service says why it is not serving."""


class Health:
    def __init__(self, services: Collection[str], readiness: Readiness) -> None:
        self._questions = {"": readiness.takes_calls} | dict.fromkeys(services, readiness.is_whole)
        self._draining = readiness.draining
        self._closed = asyncio.Event()
        self._readiness = readiness
        self._watchers = 0

    def handler(self) -> grpc.GenericRpcHandler:
        codecs = HealthCheckRequest.FromString, HealthCheckResponse.SerializeToString
        handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            "Check": grpc.unary_unary_rpc_method_handler(self._check, *codecs),
            "Watch": grpc.unary_stream_rpc_method_handler(self._watch, *codecs),
        }
        return grpc.method_handlers_generic_handler(SERVICE_NAME, handlers)

    def close(self) -> None:
        """End every watch, which would otherwise hold the server open."""
        self._draining.set()
        self._closed.set()

    async def _status(self, service: str) -> HealthCheckResponse:
        if service not in self._questions:
            return HealthCheckResponse(status="SERVICE_UNKNOWN")
        is_well = await self._questions[service]()
        return HealthCheckResponse(status="SERVING" if is_well else "NOT_SERVING")

    async def _check(self, request: HealthCheckRequest, context: Context) -> HealthCheckResponse:
        if request.service not in self._questions:
            await context.abort(grpc.StatusCode.NOT_FOUND, "There is no such service here.")
        if request.service and (faults := await self._readiness.faults()):
            context.set_trailing_metadata([(FAULTS_METADATA_KEY, " ".join(faults.values()))])
        return await self._status(request.service)

    async def _watch(
        self, request: HealthCheckRequest, _context: Context
    ) -> AsyncIterator[HealthCheckResponse]:
        with self._watched():
            told = None
            while True:
                # Read first, so that a drain which begins meanwhile is not slept through.
                next_phase = self._closed if self._draining.is_set() else self._draining
                if (status := await self._status(request.service)) != told:
                    yield (told := status)
                if self._closed.is_set():
                    return
                with suppress(TimeoutError):
                    await asyncio.wait_for(next_phase.wait(), 2 * ANSWER_LIFE_S)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        self._watchers += 1
        try:
            yield
        finally:
            self._watchers -= 1
            if not self._watchers and self._readiness.on_deserted:
                self._readiness.on_deserted()
