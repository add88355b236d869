"""A whole lab on a loopback port of this process, with a ledger that is thrown away afterwards."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from anyio.from_thread import start_blocking_portal

from crashlab_cli.terminal import new_event_loop
from crashlab_cli.wiring import SERVICES, Configuration, wire
from crashlab_gateway.server import http_server
from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.clock import Clock, wall_clock_ms
from crashlab_kit.settings import ProcessSettings
from crashlab_market.settings import MarketSettings
from crashlab_runs.settings import ThrowawayRunsSettings


@dataclass(frozen=True)
class Lab:
    url: str
    api_key: str = field(repr=False)


@asynccontextmanager
async def _serving(config: Configuration, clock: Clock) -> AsyncIterator[Lab]:
    async with wire(SERVICES, config, clock) as wired:
        assert wired.gateway and wired.accounts
        account_id = await wired.accounts.find_or_create("lab@localhost")
        api_key = await wired.accounts.create_key(account_id, "lab")
        process = ProcessSettings(host="127.0.0.1", grace_seconds=1)
        async with http_server(wired.gateway, process) as port:
            yield Lab(f"http://127.0.0.1:{port}", api_key)


@contextmanager
def embedded_lab(market: MarketSettings, clock: Clock = wall_clock_ms) -> Iterator[Lab]:
    """The services run in a thread of their own, so the caller can be plain blocking code."""
    with (
        TemporaryDirectory(prefix="crashlab-") as folder,
        start_blocking_portal(backend_options={"loop_factory": new_event_loop}) as portal,
    ):
        config = Configuration(
            GatewaySettings(port=0, rate_limits="off"),
            ThrowawayRunsSettings(data_dir=Path(folder), database_url=None),
            market,
        )
        with portal.wrap_async_context_manager(_serving(config, clock)) as lab:
            yield lab
