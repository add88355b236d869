"""Replicas draw on one allowance in Redis, and limit alone while it is down."""

import asyncio
import itertools

import httpx
import pytest
from prometheus_client import REGISTRY

from crashlab_kit.errors import RateLimited
from crashlab_kit.rates import shared
from crashlab_kit.rates.limiter import Rate, RateLimiter
from crashlab_kit.settings import RateSettings
from tests.support.daemon import free_port
from tests.support.processes import Server, eventually
from tests.support.redis import PASSWORD, RedisServer

ALLOWANCE = 30
RATE = Rate("address", ALLOWANCE, "requests")


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
async def replicas(redis, monkeypatch):
    # On a loaded machine, a healthy Redis can take longer than a request waits for it.
    monkeypatch.setattr(shared, "TIMEOUT_S", 60)
    monkeypatch.setattr(shared, "_PROBE_TIMEOUT_S", 60)
    monkeypatch.setattr(shared, "_PROBE_INTERVAL_S", 0.05)
    first, second = (RateLimiter(RateSettings(redis_url=redis.url)) for _ in "ab")
    async with first.connected(), second.connected():
        yield first, second


async def admitted(replicas, address):
    """How many of a burst get through, when each replica is sent more than an allowance."""
    burst = [each.spend(RATE, address) for each in replicas * (ALLOWANCE + 5)]
    refusals = [error for error in await asyncio.gather(*burst, return_exceptions=True) if error]
    assert all(isinstance(r, RateLimited) and 1 <= r.retry_after_s <= 60 for r in refusals)
    return len(burst) - len(refusals)


def store_is_up():
    return REGISTRY.get_sample_value("crashlab_rate_limit_store_up", {"store": "redis"})


async def test_one_allowance_then_one_each_then_one_again(replicas, redis):
    assert await admitted(replicas, "192.0.2.1") == ALLOWANCE
    assert await admitted(replicas, "2001:db8::1") == ALLOWANCE
    assert store_is_up() == 1

    redis.kill()
    assert await admitted(replicas, "192.0.2.2") == 2 * ALLOWANCE
    assert store_is_up() == 0

    redis.start()
    async with asyncio.timeout(60):
        for number in itertools.count():
            if await admitted(replicas, f"2001:db8:1::{number}") == ALLOWANCE:
                break
            await asyncio.sleep(0.05)
    assert store_is_up() == 1


async def test_a_hung_redis_holds_up_no_request(replicas, redis, monkeypatch):
    monkeypatch.setattr(shared, "TIMEOUT_S", 0.1)
    with redis.frozen():
        assert await admitted(replicas, "192.0.2.1") == 2 * ALLOWANCE
        assert store_is_up() == 0


async def test_a_full_redis_counts_as_down(replicas, redis):
    with redis.client() as client:
        client.config_set("maxmemory", 1)
    assert await admitted(replicas, "192.0.2.1") == 2 * ALLOWANCE
    assert store_is_up() == 0


def test_a_gateway_starts_without_its_redis_and_tells_prometheus(redis, tmp_path):
    redis.stop()
    options = ["--redis-url", redis.url, "--runs-addr", f"127.0.0.1:{free_port()}"]
    gateway = Server(tmp_path / "gateway.log", "gateway", *options)

    def reports(state):
        metrics = httpx.get(f"http://{gateway.address('metrics')}/metrics", timeout=60).text
        return f'crashlab_rate_limit_store_up{{store="redis"}} {state}.0' in metrics

    try:
        gateway.start()
        assert reports(0)
        redis.start()
        eventually(lambda: reports(1))
    finally:
        gateway.stop()
    assert gateway.lines("rate_limit_store_down")
    assert PASSWORD not in gateway.log_path.read_text()
