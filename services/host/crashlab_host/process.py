"""A server process: its ports, its telemetry, and an orderly stop."""

import asyncio
import gc
import resource
import signal
from collections.abc import Collection
from contextlib import AsyncExitStack, suppress

import structlog

from crashlab_host.grpc_callers import gate_for
from crashlab_host.wiring import SERVICES, Configuration, Wired, wire
from crashlab_kit.background import in_background
from crashlab_kit.grpc.server import grpc_server
from crashlab_kit.grpc.tls import server_credentials
from crashlab_kit.settings import host_port, is_loopback
from crashlab_kit.telemetry.exporting import traces
from crashlab_kit.telemetry.logs import configure_logs
from crashlab_kit.telemetry.metrics import BUILD
from crashlab_kit.telemetry.probes import Probes, metrics_server
from crashlab_kit.version import VERSION

log = structlog.get_logger()

FIRST_ACCOUNT = "owner@localhost"
_OPEN_FILES = 2**20

_OBJECTS_BETWEEN_COLLECTIONS = 10_000
"""At the default of 700, one call starts several searches of what the calls in hand are using."""


async def _welcome(wired: Wired, host: str, port: int) -> None:
    print(f"Crashlab is at http://{host_port(host, port)}", flush=True)
    accounts = wired.accounts
    if accounts and is_loopback(host) and not await accounts.any_exist():
        key = await accounts.create_key(await accounts.find_or_create(FIRST_ACCOUNT), "first key")
        print(f"A first API key for {FIRST_ACCOUNT}, shown once:", flush=True)
        print(f"  export CRASHLAB_API_KEY={key}", flush=True)


def _allow_many_connections() -> None:
    """Containers and systemd often start us with 1,024 open files, and each stream takes one."""
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(most, _OPEN_FILES)
    with suppress(ValueError, OSError):  # macOS has a lower bound than the one that it reports.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(now, wanted), most))


def _stop_signals() -> asyncio.Queue[signal.Signals]:
    received = asyncio.Queue[signal.Signals]()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, received.put_nowait, number)
    return received


async def serve(names: Collection[str], config: Configuration) -> None:
    """Serve until SIGTERM, which drains first, or SIGINT. A second signal ends the drain."""
    process, signals = config.process, _stop_signals()
    configure_logs(process.log_level, with_records=True)
    log.info("starting", version=VERSION, services=list(names))
    BUILD.labels(VERSION).set(1)
    _allow_many_connections()
    # Together, the services offer only the policy over gRPC: the others are no one else's business.
    together = set(names) == set(SERVICES)
    on_grpc = "policy" if together else next(iter(names))
    gate, tls, probes = gate_for(on_grpc, config), server_credentials(config.trust), Probes()

    async with AsyncExitStack() as stack:
        stack.enter_context(traces("crashlab" if together else f"crashlab-{on_grpc}"))
        metrics = metrics_server(process.host, process.metrics_port, probes)
        ports = {"metrics": stack.enter_context(metrics)}
        wired = await stack.enter_async_context(wire(names, config))
        if services := wired.services.get(on_grpc):
            ports["grpc"] = await stack.enter_async_context(
                grpc_server(
                    on_grpc, services, process, gate=gate, readiness=wired.readiness, tls=tls
                )
            )
        if wired.gateway:
            from crashlab_gateway.server import http_server

            ports["http"] = await stack.enter_async_context(http_server(wired.gateway, process))
            await _welcome(wired, process.host, ports["http"])
        await stack.enter_async_context(in_background(wired.readiness.report_forever()))
        # Modules and wiring are here to stay. Searching them for garbage would stall calls.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        probes.readiness = wired.readiness
        log.info("serving", services=list(names), host=process.host, ports=ports)

        received = await signals.get()
        wired.readiness.draining.set()
        if received is signal.SIGTERM and process.drain_seconds:
            log.info("draining", seconds=process.drain_seconds)
            with suppress(TimeoutError):
                await asyncio.wait_for(signals.get(), process.drain_seconds)
        log.info("stopping")
