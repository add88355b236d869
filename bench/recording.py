"""The messages of a real swap run, for the empty services to send again."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, cast

from google.protobuf.message import Message

from bench.agent import Agent, agent_at
from crashlab_gateway.gateway import Gateway
from crashlab_gateway.server import http_server
from crashlab_gateway.settings import GatewaySettings
from crashlab_host.wiring import Configuration, wire
from crashlab_kit.clock import wall_clock_ms
from crashlab_kit.grpc.capacity import Capacity
from crashlab_kit.grpc.channels import Channel, Unary, local_channel
from crashlab_kit.grpc.rpc import Service
from crashlab_kit.telemetry.logs import configure_logs
from crashlab_runs.service import RunService
from crashlab_runs.settings import ThrowawayRunsSettings
from crashlab_runs.store.accounts import Accounts
from crashlab_runs.store.database import open_database


@dataclass(frozen=True)
class Rpc:
    service: str
    path: str
    request: Message
    response: Message


@dataclass
class Exchange:
    """One HTTP request, and all that it set off."""

    rpcs: list[Rpc] = field(default_factory=list)
    """In the order in which they were answered, so the call to the runs service is last."""
    method: str = ""
    route: str = ""
    reply: Any = None


class _Tap:
    """A channel to services in this process, which notes each call in the latest exchange."""

    def __init__(self, name: str, services: list[Service], exchanges: list[Exchange]) -> None:
        self._name = name
        self._channel: Any = local_channel(name, *services, deadline_s=60)
        self._exchanges = exchanges

    def unary_unary(self, path: str, **_codecs: Any) -> Unary:
        async def call(request: Message) -> Message:
            response: Message = await self._channel.unary_unary(path)(request)
            self._exchanges[-1].rpcs.append(Rpc(self._name, path, request, response))
            return response

        return call

    def unary_stream(self, _path: str, **_codecs: Any) -> None:
        """A swap run opens none."""


@dataclass(frozen=True)
class _NotingAgent(Agent):
    exchanges: list[Exchange]

    async def ask(self, credential: str, path: str, body: object = None) -> Any:
        route = path if path == "/v1/runs" else f"/v1/runs/{{runId}}/{path.rpartition('/')[2]}"
        exchange = Exchange(method="GET" if body is None else "POST", route=route)
        self.exchanges.append(exchange)
        exchange.reply = await super().ask(credential, path, body)
        return exchange.reply


@asynccontextmanager
async def _tapped_lab(exchanges: list[Exchange]) -> AsyncIterator[Agent]:
    def tap(name: str, services: list[Service]) -> Channel:
        return cast(Channel, _Tap(name, services, exchanges))

    config = Configuration(GatewaySettings(port=0))
    async with wire(["market", "policy"], config) as peers:
        with open_database(ThrowawayRunsSettings(database_url=None)) as database:
            market, policy = (tap(name, peers.services[name]) for name in ("market", "policy"))
            runs = tap("runs", [RunService(database, market, policy, wall_clock_ms)])
            capacity = Capacity("gateway", config.process)
            gateway = Gateway(config.gateway, runs, peers.readiness, capacity)
            accounts = Accounts(database, wall_clock_ms)
            key = await accounts.create_key(await accounts.find_or_create("bench@localhost"), "")
            async with (
                http_server(gateway, config.process) as port,
                agent_at(f"http://127.0.0.1:{port}", key) as agent,
            ):
                yield agent


async def record_swap_run() -> list[Exchange]:
    configure_logs("warning")
    exchanges: list[Exchange] = []
    async with _tapped_lab(exchanges) as agent:
        await _NotingAgent(agent.http, agent.api_key, exchanges).swap_run()
    return exchanges
