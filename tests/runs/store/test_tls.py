"""TLS to PostgreSQL and Redis, by the URLs of docs/security.md."""

import asyncio
import ssl
from unittest.mock import Mock

import pytest
from prometheus_client import REGISTRY

from crashlab_gateway.limits.rates import TOOL_CALLS
from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.errors import StartupError
from crashlab_kit.rates import shared
from crashlab_kit.rates.limiter import RateLimiter
from crashlab_runs.settings import DatabaseSettings
from crashlab_runs.store.database import migrate_database
from tests.support.certificates import Authority
from tests.support.postgres import PostgresServer
from tests.support.redis import PASSWORD, RedisServer


@pytest.fixture
def tls(tmp_path):
    return Authority(tmp_path / "ours").issue("server", "127.0.0.1")


@pytest.fixture
def mistakes(tls, tmp_path):
    """Changes to a URL that make the server a stranger: another authority, and another name."""
    stranger = Authority(tmp_path / "theirs").file
    return [(str(tls["tls_ca_file"]), str(stranger)), ("@127.0.0.1", "@localhost")]


def test_postgres_must_prove_who_it_is(tls, mistakes, tmp_path):
    with PostgresServer(tmp_path, tls=tls) as postgres:
        url = f"{postgres.new_database()}?sslmode=verify-full&sslrootcert={tls['tls_ca_file']}"
        for mistake in mistakes:
            with pytest.raises(StartupError, match="certificate"):
                migrate_database(DatabaseSettings(database_url=url.replace(*mistake)))
        assert migrate_database(DatabaseSettings(database_url=url)) is None


async def is_shared_after_a_burst(url):
    rates = RateLimiter(GatewaySettings(redis_url=url))
    async with rates.connected():
        await asyncio.gather(*(rates.spend(TOOL_CALLS, "192.0.2.1") for _ in range(30)))
        return REGISTRY.get_sample_value("crashlab_rate_limit_store_up", {"store": "redis"})


async def test_redis_must_too_and_a_burst_loads_the_authorities_once(
    tls, mistakes, tmp_path, monkeypatch
):
    monkeypatch.setattr(shared, "TIMEOUT_S", 60)
    monkeypatch.setattr(shared, "_PROBE_TIMEOUT_S", 60)
    with RedisServer(tmp_path, tls) as redis:
        for mistake in mistakes:
            assert await is_shared_after_a_burst(redis.url.replace(*mistake)) == 0
        loads = Mock(wraps=ssl.create_default_context)
        monkeypatch.setattr(ssl, "create_default_context", loads)
        assert await is_shared_after_a_burst(redis.url) == 1
    assert loads.call_count == 1


@pytest.mark.parametrize("option", ["ssl_ca_certs=/no/such.pem", "ssl_cert_reqs=maybe"])
def test_a_wrong_tls_option_for_redis_stops_the_start(option):
    with pytest.raises(StartupError, match="--redis-url") as refusal:
        RateLimiter(GatewaySettings(redis_url=f"rediss://:{PASSWORD}@127.0.0.1:1/0?{option}"))
    assert PASSWORD not in str(refusal.value)
