"""A whole lab in this process, with a ledger that is thrown away afterwards."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import httpx
from anyio.from_thread import start_blocking_portal

from crashlab_gateway.app import create_app
from crashlab_gateway.settings import GatewaySettings
from crashlab_host.event_loop import new_event_loop
from crashlab_host.in_process_http import InProcessTransport
from crashlab_host.wiring import SERVICES, Configuration, wire
from crashlab_kit.clock import Clock, wall_clock_ms
from crashlab_kit.settings import ProcessSettings
from crashlab_kit.telemetry.logs import quiet_logs
from crashlab_market.settings import MarketSettings
from crashlab_runs.settings import ThrowawayRunsSettings


@dataclass(frozen=True)
class Lab:
    url: str
    api_key: str = field(repr=False)
    transport: httpx.BaseTransport
    """Reaches the gateway from this process, at a fraction of a socket's cost."""


@asynccontextmanager
async def _serving(config: Configuration, clock: Clock, listen: bool) -> AsyncIterator[Lab]:
    async with wire(SERVICES, config, clock) as wired:
        assert wired.gateway and wired.accounts
        account_id = await wired.accounts.find_or_create("lab@localhost")
        api_key = await wired.accounts.create_key(account_id, "lab")
        transport = InProcessTransport(create_app(wired.gateway), asyncio.get_running_loop())
        if not listen:
            yield Lab("http://localhost", api_key, transport)
            return
        from crashlab_gateway.server import http_server

        process = ProcessSettings(host="127.0.0.1", grace_seconds=1)
        async with http_server(wired.gateway, process) as port:
            yield Lab(f"http://127.0.0.1:{port}", api_key, transport)


@contextmanager
def embedded_lab(
    market: MarketSettings, clock: Clock = wall_clock_ms, *, listen: bool = True
) -> Iterator[Lab]:
    """The services run in a thread of their own, so the caller can be plain blocking code.

    With `listen`, the lab's URL is a loopback port. Without, only its transport reaches it.
    """
    quiet_logs()
    with start_blocking_portal(backend_options={"loop_factory": new_event_loop}) as portal:
        config = Configuration(
            GatewaySettings(port=0, rate_limits="off"),
            ThrowawayRunsSettings(database_url=None),
            market,
        )
        with portal.wrap_async_context_manager(_serving(config, clock, listen)) as lab:
            yield lab
