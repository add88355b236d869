"""A whole lab, as one process or as four."""

from contextlib import ExitStack, contextmanager
from functools import cached_property

import httpx

from crashlab import Client
from tests.support.http_run import HttpRun
from tests.support.processes import Server, crashlab

WIRINGS = ("one-process", "four-processes")
SERVICES = ("policy", "market", "runs", "gateway")


class Deployment:
    def __init__(self, folder, servers):
        self.folder = folder
        self.servers = servers
        """By service. In one process, all four are the same server."""
        self.url = f"http://{servers['gateway'].address('http')}"
        self.http = httpx.Client(base_url=self.url, timeout=90)

    def keys(self, *arguments):
        """What `crashlab keys` prints."""
        ledger = {k: str(v) for k, v in self.servers["runs"].variables.items() if "_DATA" in k}
        done = crashlab("keys", *arguments, **ledger)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def new_key(self, email):
        return self.keys("create", "--email", email)

    @cached_property
    def key(self):
        return self.new_key("tester@example.com")

    @cached_property
    def client(self):
        return Client(self.key, self.url)

    def create(self, scenario="swap-deep", **fields):
        headers = {"Authorization": f"Bearer {self.key}"}
        return self.http.post("/v1/runs", json={"scenario": scenario, **fields}, headers=headers)

    def open(self, scenario="swap-deep", **fields):
        reply = self.create(scenario, **fields)
        assert reply.status_code == 201, reply.text
        return HttpRun(self.http, reply.json())


@contextmanager
def deployment(folder, wiring="one-process", **variables):
    variables = {"CRASHLAB_DATA_DIR": folder, "CRASHLAB_RATE_LIMITS": "off"} | variables
    with ExitStack() as stack:

        def launch(*args):
            server = Server(folder / f"{args[0] if args else 'all'}.log", *args, **variables)
            stack.callback(server.stop)
            return server.launch()

        if wiring == "one-process":
            servers = dict.fromkeys(SERVICES, launch().wait())
        else:
            policy, market = launch("policy"), launch("market")
            peers = ["--policy-addr", policy.wait().address("grpc")]
            peers += ["--market-addr", market.wait().address("grpc")]
            runs = launch("runs", *peers).wait()
            gateway = launch("gateway", "--runs-addr", runs.address("grpc")).wait()
            servers = dict(zip(SERVICES, (policy, market, runs, gateway), strict=True))
        lab = Deployment(folder, servers)
        stack.callback(lab.http.close)
        yield lab
