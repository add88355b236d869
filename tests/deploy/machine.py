"""Containers' command lines, run as processes with their own settings.

Only what a container engine would provide is replaced: each pod has a loopback address in place
of its own network and its service's name, and a folder in place of each volume.
"""

import os
import re
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import httpx

from crashlab_host.envoy.settings import EnvoySettings
from tests.support.daemon import free_port
from tests.support.http_run import HttpRun
from tests.support.postgres import sql
from tests.support.processes import clean_env, eventually
from tests.support.programs import require

PODS = ("envoy", "gateway", "runs", "market", "policy", "redis", "postgres", "migrate")


@dataclass
class Container:
    pod: str
    command: list
    env: dict
    mounts: dict = field(default_factory=dict)
    """Folders of ours, by their paths in the container."""


class Machine(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.names = {}
        """Our `address:port` for each `name:port`."""
        self._processes = {}
        self._admin_port = str(free_port())
        # The ports are the manifests' own, so tests that run at once need different addresses.
        self._network = "127.{}.{}".format(*divmod(os.getpid() % 2**15 + 2**9, 256))

    def address(self, pod):
        return f"{self._network}.{PODS.index(pod) + 1}"

    def stand_in_for_image(self, postgres, env):
        """PostgreSQL's image has no command line of ours. This does what it is documented to."""
        user, password = env["POSTGRES_USER"], env["POSTGRES_PASSWORD"]
        sql(postgres.url(), f"CREATE ROLE {user} LOGIN SUPERUSER PASSWORD '{password}'")
        sql(postgres.url(), f"CREATE DATABASE {user} OWNER {user}")
        self.names["postgres:5432"] = f"127.0.0.1:{postgres.port}"

    def start(self, container):
        self._processes[container.pod] = self.spawn(container, container.command)

    def spawn(self, container, command):
        log = self.enter_context((self.folder / f"{container.pod}.log").open("ab"))
        process = subprocess.Popen(**self._call(container, command), stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def run(self, container, command=None):
        call = self._call(container, command or container.command)
        done = subprocess.run(**call, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def status(self, pod, port, path):
        assert self._processes[pod].poll() is None, (self.folder / f"{pod}.log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{self.address(pod)}:{port}{path}", verify=False).status_code
        return None

    def play_a_run(self, runs, url, **options):
        key = self.run(runs, ["crashlab", "keys", "create", "--email", "sre@example.com"])
        with httpx.Client(base_url=url, timeout=60, **options) as http:
            eventually(lambda: http.get("/ready").is_success)
            headers = {"Authorization": f"Bearer {key}"}
            opened = http.post("/v1/runs", json={"scenario": "swap-deep"}, headers=headers)
            run = HttpRun(http, opened.raise_for_status().json())
            run.trade()
            return run.finish()["verdict"]

    def _call(self, container, command):
        admin_port = EnvoySettings.model_fields["admin_port"].default
        ours = self.names | {path: str(folder) for path, folder in container.mounts.items()}
        ours[f"127.0.0.1/{admin_port}"] = f"127.0.0.1/{self._admin_port}"

        def translated(text):
            if text == "0.0.0.0":
                return self.address(container.pod)
            return re.sub("|".join(map(re.escape, ours)), lambda found: ours[found[0]], text)

        env = {name: translated(value) for name, value in container.env.items()}
        # A name that no service has must fail here, and not be looked up.
        for name, value in env.items():
            if name.endswith(("_ADDR", "DATABASE_URL", "REDIS_URL")) and value:
                assert re.search(r"(^|@)127\.", value), f"{name} names no service"
        return {
            "args": [require(command[0]), *map(translated, command[1:])],
            "env": clean_env(CRASHLAB_ADMIN_PORT=self._admin_port, **env),
            "cwd": self.folder,
        }
