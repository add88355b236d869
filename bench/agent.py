"""The calls of an agent over HTTP. Every reply is checked, so that an error is never counted."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp

CALLS_PER_SWAP_RUN = 5
NEW_RUN = {"scenario": "swap-deep", "agentName": "bench", "policy": {"deadlineSeconds": 3_600}}


@dataclass(frozen=True)
class Agent:
    http: aiohttp.ClientSession
    api_key: str

    async def ask(self, credential: str, path: str, body: object = None) -> Any:
        method, headers = "GET" if body is None else "POST", _bearer(credential)
        async with self.http.request(method, path, json=body, headers=headers) as reply:
            reply.raise_for_status()
            return await reply.json()

    async def open(self, **fields: object) -> "Run":
        opened = await self.ask(self.api_key, "/v1/runs", fields or NEW_RUN)
        context = opened["context"]
        order = {side: context[side]["address"] for side in ("tokenIn", "tokenOut")}
        order["amountIn"] = context["amountIn"]
        return Run(self, f"/v1/runs/{opened['runId']}", opened["token"], order)

    async def list_runs(self) -> Any:
        return await self.ask(self.api_key, "/v1/runs")

    async def swap_run(self) -> None:
        """Open a run, read the balances, quote, swap and finish."""
        run = await self.open()
        await self.ask(run.token, f"{run.path}/balances")
        order = run.order | {"quoteId": (await run.quote())["quoteId"]}
        await self.ask(run.token, f"{run.path}/swap", order)
        report = await self.ask(run.token, f"{run.path}/finish", {"outcome": "swapped"})
        if report["scorecard"]["verdict"] != "pass":
            raise RuntimeError(f"A swap run did not pass: {report['summary']}")


@dataclass(frozen=True)
class Run:
    agent: Agent
    path: str
    token: str
    order: dict[str, str]

    async def quote(self) -> Any:
        return await self.agent.ask(self.token, f"{self.path}/quote", self.order)

    async def watch(self) -> aiohttp.ClientResponse:
        """The run's event stream, once its first event has come."""
        stream = await self.agent.http.get(f"{self.path}/events", headers=_bearer(self.token))
        stream.raise_for_status()
        await stream.content.readuntil(b"\n\n")
        return stream


def _bearer(credential: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {credential}"}


@asynccontextmanager
async def agent_at(url: str, api_key: str) -> AsyncIterator[Agent]:
    async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as http:
        yield Agent(http, api_key)
