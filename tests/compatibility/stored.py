"""A lab on a given database and a clock that stands still, so that stored runs never expire."""

from contextlib import asynccontextmanager

import httpx

from crashlab_gateway.app import create_app
from crashlab_host.wiring import SERVICES, Configuration, wire
from crashlab_runs.settings import RunsSettings

NOW_MS = 1_798_200_000_000


@asynccontextmanager
async def lab_on(database):
    config = Configuration(runs=RunsSettings(database_url=f"sqlite:///{database}"))
    async with wire(SERVICES, config, lambda: NOW_MS) as wired:
        transport = httpx.ASGITransport(create_app(wired.gateway))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            yield http, wired.accounts


async def send(http, method, path, credential, body=None, key="first"):
    headers = {"Authorization": f"Bearer {credential}", "Idempotency-Key": key}
    return await http.request(method, path, json=body, headers=headers)
