"""A server process: its ports, its telemetry, and an orderly stop."""

import asyncio
import signal
from collections.abc import Collection
from contextlib import AsyncExitStack

import structlog

from crashlab_cli.wiring import SERVICES, Configuration, Wired, wire
from crashlab_gateway.server import http_server
from crashlab_kit.logs import configure_logs
from crashlab_kit.metrics import metrics_server
from crashlab_kit.server import grpc_server
from crashlab_kit.settings import ProcessSettings, host_port, is_loopback
from crashlab_kit.tracing import traces

log = structlog.get_logger()

FIRST_ACCOUNT = "owner@localhost"


async def _welcome(wired: Wired, host: str, port: int) -> None:
    print(f"Crashlab is at http://{host_port(host, port)}", flush=True)
    accounts = wired.accounts
    if accounts and is_loopback(host) and not await accounts.any_exist():
        key = await accounts.create_key(await accounts.find_or_create(FIRST_ACCOUNT), "first key")
        print(f"A first API key for {FIRST_ACCOUNT}, shown once:", flush=True)
        print(f"  export CRASHLAB_API_KEY={key}", flush=True)


async def serve(names: Collection[str], process: ProcessSettings, config: Configuration) -> None:
    """Serve until SIGTERM or SIGINT."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    configure_logs(process.log_level)
    # Together, the services offer only the policy over gRPC: the others are no one else's business.
    together = set(names) == set(SERVICES)
    on_grpc = "policy" if together else next(iter(names))

    async with AsyncExitStack() as stack:
        stack.enter_context(traces("crashlab" if together else f"crashlab-{on_grpc}"))
        ports = {"metrics": stack.enter_context(metrics_server(process.host, process.metrics_port))}
        wired = await stack.enter_async_context(wire(names, config))
        if services := wired.services.get(on_grpc):
            ports["grpc"] = await stack.enter_async_context(grpc_server(services, process))
        if wired.gateway:
            ports["http"] = await stack.enter_async_context(http_server(wired.gateway, process))
            await _welcome(wired, process.host, ports["http"])
        log.info("serving", services=list(names), host=process.host, ports=ports)
        await stop.wait()
        log.info("stopping")
