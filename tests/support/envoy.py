"""A real Envoy on loopback, configured as `crashlab envoy` does it."""

import json
import signal
from contextlib import suppress

import httpx

from crashlab_host.envoy.files import write_envoy_files
from crashlab_host.envoy.settings import EnvoySettings
from tests.support.daemon import Daemon, free_port
from tests.support.programs import require


class EnvoyServer(Daemon):
    def __init__(self, folder, **settings):
        super().__init__(folder / "envoy.log")
        ports = {name: free_port() for name in ("grpc_port", "metrics_port", "admin_port")}
        self.settings = EnvoySettings(port=self.port, **ports, **settings)
        self.url = f"http://127.0.0.1:{self.port}"
        self.bootstrap = write_envoy_files(self.settings, folder / "envoy")

    def start(self):
        command = [require("envoy"), "--config-path", self.bootstrap, "--disable-hot-restart"]
        command += ["--concurrency", "1", "--log-level", "warn", "--file-flush-interval-msec", "50"]
        return self.launch(command, self._answers)

    def kill(self):
        self.stop(signal.SIGKILL)

    def address(self, port):
        return f"127.0.0.1:{getattr(self.settings, f'{port}_port')}"

    def healthy(self, cluster):
        """How many of a cluster's replicas it would now send calls to."""
        name = f"cluster.{cluster}.membership_healthy"
        stats = self._get("admin", f"/stats?filter={name}")
        return int(stats.text.removeprefix(f"{name}: "))

    def accesses(self):
        lines = self.log_path.read_text().splitlines()
        return [json.loads(line) for line in lines if line[:1] + line[-1:] == "{}"]

    def _get(self, port, path):
        # Loading the authorities would cost more than the request.
        return httpx.get(f"http://{self.address(port)}{path}", timeout=60, verify=False)

    def _answers(self):
        with suppress(httpx.TransportError):
            return self._get("metrics", "/ready").is_success
        return False
