"""The production shape on loopback: Envoy, two of each service, PostgreSQL and Redis."""

import asyncio
import itertools
from contextlib import ExitStack, contextmanager

import httpx

from crashlab_host.ledger import open_accounts
from crashlab_runs.settings import DatabaseSettings
from tests.policy.desk import authorizer_variables, plain_chain
from tests.support.certificates import as_variables
from tests.support.daemon import free_port
from tests.support.deployment import SERVICES
from tests.support.envoy import EnvoyServer
from tests.support.postgres import PostgresServer, database_of
from tests.support.processes import Server, eventually
from tests.support.programs import require
from tests.support.redis import RedisServer
from tests.support.rpc import metric

SERVICE_TOKEN = "the-token-that-our-services-share"
REPLICAS = 2
_DISK_MB = 400
PEERS = {"gateway": ["runs"], "runs": ["market", "policy"]}


class Fleet:
    def __init__(self, postgres, database_url, redis, replicas, envoy):
        self.postgres, self.redis, self.replicas, self.envoy = postgres, redis, replicas, envoy
        self.superuser_url = postgres.url(database_of(database_url))
        self._database = DatabaseSettings(database_url=database_url)
        self._clients, self._accounts = itertools.count(), itertools.count()

    def new_key(self):
        """Of a new account, which has its own rate limits."""

        async def made():
            with open_accounts(self._database) as accounts:
                email = f"user{next(self._accounts)}@example.com"
                return await accounts.create_key(await accounts.find_or_create(email), "test")

        return asyncio.run(made())

    def client(self, **headers):
        """Each comes from a loopback address of its own, and so has its own rate limits."""
        high, low = divmod(next(self._clients), 250)
        transport = httpx.HTTPTransport(local_address=f"127.1.{high}.{low + 1}", verify=False)
        return httpx.Client(
            base_url=self.envoy.url, transport=transport, headers=headers, timeout=90
        )

    def callers_of(self, service):
        return [s for name, peers in PEERS.items() if service in peers for s in self.replicas[name]]

    def is_in_rotation(self, service, server):
        """Whether all of its callers know that a replica is serving."""

        def knows(caller):
            news = [n for n in caller.lines("replica") if n["address"] == server.address("grpc")]
            return news[-1]["state"] == "serving"

        through_envoy = service not in ("gateway", "policy") or (
            self.envoy.healthy(service) == REPLICAS
        )
        return through_envoy and all(map(knows, self.callers_of(service)))

    def await_whole(self):
        for service, servers in self.replicas.items():
            for server in servers:
                eventually(lambda: self.is_in_rotation(service, server))  # noqa: B023
        limiters = [*self.replicas["gateway"], *self.replicas["runs"]]
        eventually(lambda: all(metric(each, "crashlab_rate_limit_store_up") for each in limiters))


@contextmanager
def running_fleet(folder, policy=None, **variables):
    """Given the text of a policy file, it also has a chain and a store for Authorize."""
    require("envoy")
    with ExitStack() as stack:
        postgres = stack.enter_context(PostgresServer(folder, megabytes=_DISK_MB))
        redis = stack.enter_context(RedisServer(folder))
        database_url, replicas = postgres.new_database(), {}
        if policy:
            wallet, store_url = stack.enter_context(plain_chain()), postgres.new_database("")
            variables |= authorizer_variables(folder, wallet.url, policy)
            variables |= as_variables(policy_database_url=store_url)
        # A second signal ends the drain, so nothing depends on how long it is.
        variables |= as_variables(
            database_url=database_url,
            redis_url=redis.url,
            service_token=SERVICE_TOKEN,
            trusted_proxies="127.0.0.1",
            drain_seconds=3_600,
        )

        def addresses(service, port="grpc"):
            return ",".join(server.wait().address(port) for server in replicas[service])

        for service in SERVICES:
            peers = {f"{peer}_addr": addresses(peer) for peer in PEERS.get(service, ())}
            logs = [folder / f"{service}-{number}.log" for number in range(REPLICAS)]
            settings = variables | as_variables(**peers)
            replicas[service] = [Server(log, service, **settings) for log in logs]
            for server in replicas[service]:
                server.ports = {name: free_port() for name in server.ports}
                stack.callback(server.launch().kill)
        envoy = EnvoyServer(
            folder, gateway_addr=addresses("gateway", "http"), policy_addr=addresses("policy")
        )
        fleet = Fleet(postgres, database_url, redis, replicas, stack.enter_context(envoy))
        if policy:
            fleet.wallet, fleet.store_url = wallet, store_url
        fleet.await_whole()
        yield fleet
