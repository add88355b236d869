"""The metrics port: Prometheus metrics, and probes in plain HTTP, which work under mutual TLS.

It is served from threads, so a process that is only busy still answers that it is alive.
"""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app, start_http_server

from crashlab_kit.errors import StartupError
from crashlab_kit.readiness import Readiness


class Probes:
    def __init__(self) -> None:
        self.readiness: Readiness | None = None
        """Unset until the process has started."""
        self._loop = asyncio.get_running_loop()
        self._metrics = make_wsgi_app()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        match environ["PATH_INFO"]:
            case "/health":
                answer = {"status": "ok"}
            case "/ready":
                answer = self._ready()
            case _:
                metrics: Iterable[bytes] = self._metrics(environ, start_response)
                return metrics
        line = "200 OK" if answer["status"] == "ok" else "503 Service Unavailable"
        start_response(line, [("Content-Type", "application/json")])
        return [json.dumps(answer).encode()]

    def _ready(self) -> dict[str, str]:
        if self.readiness is None:
            return {"status": "starting"}
        if self.readiness.draining.is_set():
            return {"status": "draining"}
        cause = asyncio.run_coroutine_threadsafe(self.readiness.vital_fault(), self._loop).result()
        return {"status": "unavailable", "cause": cause} if cause else {"status": "ok"}


@contextmanager
def metrics_server(host: str, port: int, probes: Probes) -> Iterator[int]:
    """Serve until the block ends, and give the port that was bound."""
    try:
        server, _ = start_http_server(port, host)
    except OSError as error:
        raise StartupError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. Set --metrics-port."
        ) from error
    server.set_app(probes)
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()
