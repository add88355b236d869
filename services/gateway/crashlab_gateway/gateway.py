"""What a route's handler has to work with."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from crashlab_gateway.limits.rates import TOOL_CALLS, AddressRates
from crashlab_gateway.missed_calls import MissedCalls
from crashlab_gateway.node.feeds import Feeds
from crashlab_gateway.settings import ANY_DOMAIN, GatewaySettings
from crashlab_kit.clock import Clock, wall_clock_ms
from crashlab_kit.errors import StartupError
from crashlab_kit.grpc.capacity import Capacity
from crashlab_kit.grpc.channels import Channel
from crashlab_kit.rates.limiter import RateLimiter
from crashlab_kit.readiness import Readiness
from crashlab_kit.settings import host_port, is_loopback, listed
from crashlab_protos.v1.accounts_pb2_grpc import AccountServiceStub
from crashlab_protos.v1.runs_pb2 import RunAccess
from crashlab_protos.v1.runs_pb2_grpc import RunServiceStub


class Gateway:
    def __init__(
        self,
        settings: GatewaySettings,
        runs: Channel,
        readiness: Readiness,
        capacity: Capacity,
        limiter: RateLimiter | None = None,
        clock: Clock = wall_clock_ms,
    ) -> None:
        self.settings = settings
        self.runs = RunServiceStub(runs)
        self.missed_calls = MissedCalls(self.runs.CallTool, self.runs.RecordMissedCalls, clock)
        self.call_tool = self.missed_calls.call_tool
        self.feeds = Feeds(self.runs, self.call_tool)
        self.accounts = AccountServiceStub(runs)
        self.rates = AddressRates(limiter or RateLimiter(settings))
        self.readiness = readiness
        self.capacity = capacity
        self.stopping = readiness.draining
        """Set at shutdown, so that streams and sockets end and their clients resume elsewhere."""
        self.public_url = settings.public_url
        """The start of every link that we give out. Never the Host header, which anyone can set."""
        self.on_loopback = False

    @asynccontextmanager
    async def counting_call(self, client: HTTPConnection, access: RunAccess) -> AsyncIterator[None]:
        """Around a call of an agent. If a rate limit refuses it, its run is told."""
        with self.missed_calls.noting_limits(access):
            async with self.rates.counting(TOOL_CALLS, client, access.credential):
                yield

    @property
    def signup_domains(self) -> list[str]:
        """Unless the operator says, anyone may sign up only where no other machine can reach."""
        is_private = (
            self.on_loopback
            and not self.settings.trusted_proxies
            and is_loopback(urlsplit(self.public_url).hostname or "")
        )
        return listed(self.settings.signup_domains) or ([ANY_DOMAIN] if is_private else [])

    def listening_on(self, host: str, port: int) -> None:
        self.on_loopback = is_loopback(host)
        if self.on_loopback:
            self.public_url = self.public_url or f"http://{host_port(host, port)}"
        elif self.settings.smtp_url and not self.public_url:
            raise StartupError("Sign-in links need this server's address. Set --public-url.")


def gateway_of(request: HTTPConnection) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway
