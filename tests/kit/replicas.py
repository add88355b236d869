"""Replicas of a stand-in service on real gRPC ports, in the test's own event loop."""

import asyncio
from contextlib import AsyncExitStack

from crashlab_kit.errors import ServiceError
from crashlab_kit.grpc.admission import Gate, our_services
from crashlab_kit.grpc.channels import remote_channel
from crashlab_kit.grpc.server import grpc_server
from crashlab_kit.grpc.tls import server_credentials
from crashlab_kit.readiness import Readiness
from crashlab_kit.settings import ProcessSettings, TrustSettings
from crashlab_protos.v1 import runs_pb2 as pb
from crashlab_protos.v1.runs_pb2_grpc import RunServiceStub
from crashlab_runs.calls.idempotency import effect_of


class Replica:
    """Counts the calls that reach it. It holds them while `released` is clear."""

    descriptor = pb.DESCRIPTOR.services_by_name["RunService"]

    def __init__(self):
        self.calls, self.error = 0, None
        self.readiness, self.released = Readiness(), asyncio.Event()
        self.released.set()
        self.stack = AsyncExitStack()

    def __getattr__(self, _method):
        return self._answer

    async def _answer(self, request):
        self.calls += 1
        await self.released.wait()
        if self.error:
            raise self.error
        return getattr(pb, request.DESCRIPTOR.name.replace("Request", "Response"))()

    async def watch_events(self, request):
        yield await self._answer(request)
        await asyncio.Event().wait()

    async def stop(self):
        await self.stack.aclose()


class Fleet:
    def __init__(self, stack):
        self._stack = stack

    async def start(self, trust=None, **settings):
        replica, trust = Replica(), trust or TrustSettings()
        process = ProcessSettings(**{"grpc_port": 0, "grace_seconds": 0} | settings)
        gate = Gate([ours] if (ours := our_services(trust)) else [])
        tls = server_credentials(trust)
        replica.port = await replica.stack.enter_async_context(
            grpc_server("runs", [replica], process, gate=gate, readiness=replica.readiness, tls=tls)
        )
        replica.address = f"{process.host}:{replica.port}"
        self._stack.push_async_callback(replica.stop)
        return replica

    async def connect(self, *targets, deadline_s=60, **options):
        addresses = ",".join(getattr(each, "address", each) for each in targets)
        channel = remote_channel("runs", addresses, effect_of, deadline_s=deadline_s, **options)
        return RunServiceStub(await self._stack.enter_async_context(channel))


async def until(condition, doing=None):
    async with asyncio.timeout(60):
        while not condition():
            if doing:
                await doing()
            await asyncio.sleep(0.01)


async def read(stub):
    return await stub.GetCatalog(pb.GetCatalogRequest())


async def write(stub):
    return await stub.CreateRun(pb.CreateRunRequest())


async def outcome(call):
    try:
        await call
    except ServiceError as error:
        return error.code.value
    return "ok"
