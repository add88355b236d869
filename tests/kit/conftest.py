from contextlib import AsyncExitStack

import pytest

from tests.kit.replicas import Fleet


@pytest.fixture
async def fleet(monkeypatch):
    monkeypatch.setattr("crashlab_kit.grpc.replicas._LOOKUP_EVERY_S", 0.02)
    monkeypatch.setattr("crashlab_kit.grpc.replicas._FIRST_CONTACT_S", 60)
    async with AsyncExitStack() as stack:
        yield Fleet(stack)
