"""What keeps one account to its share of a replica."""

import asyncio

import pytest

from crashlab_kit.errors import RateLimited
from crashlab_runs.accounts.own_chains import IN_USE_MS, OwnChains
from crashlab_runs.accounts.turns import AT_ONCE, MAX_CALLS, Turns


def test_a_burst_waits_behind_itself_and_not_ahead_of_another_account():
    turns, begun, released = Turns(), [], asyncio.Event()

    async def call(account):
        async with turns.of(account):
            begun.append(account)
            await released.wait()

    async def burst():
        calls = [asyncio.create_task(call(each)) for each in ["busy"] * MAX_CALLS + ["quiet"]]
        await asyncio.sleep(0)
        assert begun == ["busy"] * AT_ONCE + ["quiet"]
        with pytest.raises(RateLimited):
            await call("busy")
        released.set()
        await asyncio.gather(*calls)
        await call("busy")

    asyncio.run(burst())
    assert begun.count("busy") == MAX_CALLS + 1


def test_an_account_uses_two_profiles_of_its_own_within_a_minute():
    now_ms = 0
    chains = OwnChains(lambda: now_ms)

    def use(profile, account="busy"):
        with chains.using(account, profile):
            pass

    with pytest.raises(ValueError, match="typo"), chains.using("busy", "misspelt"):
        raise ValueError("typo")
    for profile in "abab":
        use(profile)
    with pytest.raises(RateLimited, match="2 chain profiles"):
        use("c")
    use("c", "quiet")
    now_ms += IN_USE_MS
    use("c")
