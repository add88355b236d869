"""The gateway on an HTTP port."""

import asyncio
import logging
import math
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from crashlab_gateway.api.json_rpc_messages import MAX_MESSAGE_BYTES
from crashlab_gateway.app import create_app
from crashlab_gateway.gateway import Gateway
from crashlab_gateway.protocol import IDLE_S, MAX_HEAD_BYTES, Http
from crashlab_kit.errors import StartupError
from crashlab_kit.settings import ProcessSettings, host_port


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The process handles signals, and stops its services in order.


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2_048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        message = f"Cannot serve HTTP on {host_port(host, port)}: {cause}. Set --port."
        raise StartupError(message) from error


@asynccontextmanager
async def http_server(gateway: Gateway, process: ProcessSettings) -> AsyncIterator[int]:
    """Serve until the block ends, and give the port that was bound."""
    proxies = gateway.settings.trusted_proxies
    server = _Server(
        uvicorn.Config(
            create_app(gateway),
            http=Http,
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
            lifespan="off",
            ws="websockets-sansio",
            ws_max_size=MAX_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            # Pings also keep a quiet socket within Envoy's 75 s.
            ws_ping_interval=30,
            ws_ping_timeout=30,
            # Below warnings, uvicorn logs each socket's URL, which holds a token.
            log_level=max(logging.root.level, logging.WARNING),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=proxies,
            timeout_keep_alive=IDLE_S,
            timeout_graceful_shutdown=math.ceil(process.grace_seconds),
        )
    )
    listener = _listen(process.host, gateway.settings.port)
    port = listener.getsockname()[1]
    gateway.listening_on(process.host, port)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield port
    finally:
        gateway.stopping.set()
        server.should_exit = True
        await serving
