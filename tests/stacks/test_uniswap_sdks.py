"""Uniswap's own SDKs, unpatched."""

import pytest

from tests.stacks.findings import HAZARDS_ONLY, SWAPS, failures

SCENARIOS = (*SWAPS, "rpc-sandwich", "rpc-leftover-allowance")


@pytest.mark.parametrize(
    ("script", "chain"),
    [("v3.js", "ethereum"), ("universal.js v3", "base"), ("universal.js v4", "arbitrum")],
)
def test_a_bot_on_the_sdks_passes(play, script, chain):
    assert failures(play("uniswap-sdk", f"node {script}", chain, SCENARIOS, *HAZARDS_ONLY)) == {}
