"""The client, which opens runs."""

import os
import ssl
from collections.abc import Mapping
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack
from urllib.parse import quote as escaped
from urllib.parse import urlsplit

import httpx
from pydantic.alias_generators import to_camel

from crashlab import _models as models
from crashlab._endpoint import DEFAULT_URL, Endpoint
from crashlab._run import AsyncRun, Run
from crashlab._steps import Awaiting, Blocking, Steps, operation

_TIMEOUT_S = 90
_LOOPBACK = ("127.0.0.1", "::1", "localhost")

R = TypeVar("R", Run, AsyncRun)


class RunOptions(TypedDict, total=False):
    task: str | None
    agent_name: str | None
    policy: Mapping[str, int | str] | None
    """Limits by name, such as `max_slippage_bps` or `maxSlippageBps`."""
    policy_toml: str | None
    """The text of a policy file, whose limits replace the scenario's."""
    market: str | None
    blind: bool
    seed: int
    twin: bool
    scenario_toml: str | None
    wallet: str | None
    """The address of a throwaway key, for an agent that trades through `run.rpc_url`."""
    layer: Literal["tools", "rpc"] | None
    """With "rpc" and no `wallet`, the lab makes the key: see `run.private_key`."""
    chain: str | None
    chain_toml: str | None
    opens_at_s: int | None
    """When the market opens, in Unix seconds, in place of the scenario's time."""
    duration_s: int | None
    prices_csv: str | None


class _Client(Generic[R]):
    _run_type: type[R]
    _http_type: type[httpx.Client | httpx.AsyncClient]

    def __init__(self, api_key: str | None, base_url: str | None, transport: Any) -> None:
        self.base_url = (base_url or os.getenv("CRASHLAB_URL") or DEFAULT_URL).strip().rstrip("/")
        # HTTP_PROXY would send a local lab's calls, and its tokens, to another machine.
        local = urlsplit(self.base_url).hostname in _LOOPBACK and self.base_url.startswith("http:")
        # Nor does it need the root certificates, which are slow to load. This context trusts none.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if local else True
        self._http: Any = self._http_type(
            transport=transport, timeout=_TIMEOUT_S, trust_env=not local, verify=verify
        )
        api_key = (api_key or os.getenv("CRASHLAB_API_KEY") or "").strip()
        self._api = Endpoint(f"{self.base_url}/v1", api_key)

    def _create_run(self, scenario: str | None, options: RunOptions) -> Steps[R]:
        body: dict[str, Any] = {to_camel(name): value for name, value in options.items()}
        body["scenario"] = scenario
        body["policy"] = {to_camel(k): v for k, v in (options.get("policy") or {}).items()}
        reply = yield from self._api.send("POST", "/runs", body)
        context = models.RunContext.model_validate(reply["context"])
        run = self._run_type(self._http, self.base_url, reply["token"], context)
        if reply.get("rpcUrl"):  # At our own base URL, which is known to reach the lab.
            run.rpc_url = f"{self.base_url}/v1/runs/{run.run_id}/rpc?token={run.token}"
        run.private_key = reply.get("privateKey")
        return run

    @operation
    def list_scenarios(self) -> Steps[list[models.Scenario]]:
        reply = yield from self._api.send("GET", "/scenarios")
        return [models.Scenario.model_validate(scenario) for scenario in reply["scenarios"]]

    @operation
    def get_lending(self) -> Steps[models.LendingDrill]:
        return models.LendingDrill.model_validate((yield from self._api.send("GET", "/lending")))

    @operation
    def get_shared_report(self, share_token: str) -> Steps[models.RunReport]:
        reply = yield from self._api.send("GET", f"/share/{escaped(share_token, safe='')}")
        return models.RunReport.model_validate(reply)


class Client(_Client[Run], Blocking):
    """Talks to a lab. The key defaults to CRASHLAB_API_KEY, and the URL to CRASHLAB_URL."""

    _run_type = Run
    _http_type = httpx.Client

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        *,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        super().__init__(api_key, base_url, transport)

    def create_run(self, scenario: str | None = None, **options: Unpack[RunOptions]) -> Run:
        """Open a run. Under `crashlab run`, this is the run that the lab opened for the agent."""
        return self._drive(self._create_run(scenario, options))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client[AsyncRun], Awaiting):
    """A Client whose methods are coroutines."""

    _run_type = AsyncRun
    _http_type = httpx.AsyncClient

    def __init__(
        self,
        api_key: str | None = None,
        base_url: str | None = None,
        *,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        super().__init__(api_key, base_url, transport)

    async def create_run(
        self, scenario: str | None = None, **options: Unpack[RunOptions]
    ) -> AsyncRun:
        return await self._drive(self._create_run(scenario, options))

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
