from contextlib import AsyncExitStack

import pytest

from tests.trust.replicas import Fleet


@pytest.fixture
async def fleet(monkeypatch):
    monkeypatch.setattr("crashlab_kit.replicas._LOOKUP_EVERY_S", 0.02)
    monkeypatch.setattr("crashlab_kit.replicas._FIRST_CONTACT_S", 60)
    async with AsyncExitStack() as stack:
        yield Fleet(stack)
