"""The setting that turns retention on."""

import asyncio

import pytest
from prometheus_client import REGISTRY

from crashlab_host.wiring import Configuration, wire
from crashlab_kit.telemetry.metrics import OPEN_RUNS
from crashlab_runs.settings import RunsSettings
from tests.support.ledgers import DAY_MS, NOW_MS


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/crashlab.db"


async def test_old_runs_stay_until_the_operator_says_otherwise(scribe, url):
    head = await scribe.append((await scribe.open(at_ms=NOW_MS - 9_999 * DAY_MS)).head, "finish")

    def serving(**retention):
        config = Configuration(runs=RunsSettings(database_url=url, **retention))
        return wire(["policy", "market", "runs"], config, lambda: NOW_MS)

    async with serving(), asyncio.timeout(60):
        for _sweep in range(2):
            OPEN_RUNS.set(-1)
            while REGISTRY.get_sample_value("crashlab_open_runs") == -1:
                await asyncio.sleep(0.05)
    assert await scribe.ledger.head(head.ref) == head

    async with serving(retention_days=30), asyncio.timeout(60):
        while await scribe.ledger.head(head.ref):
            await asyncio.sleep(0.05)
