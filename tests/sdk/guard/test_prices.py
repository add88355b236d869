"""The figures behind the verdicts on pools and prices, in both languages."""

import pytest

from tests.sdk.guard.clients import GME, ONE
from tests.support.http_run import USDG

QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"


@pytest.fixture
def two_pools(chain_of):
    return chain_of("narrow-beside-deep.toml")


@pytest.mark.parametrize(("symbol", "fee"), [("GME", 500), ("NVDA", 100)])
def test_a_narrow_pool_has_more_liquidity_and_gives_far_less(two_pools, guard_at, symbol, fee):
    token = two_pools.token(symbol)
    deep, narrow = two_pools.pool(token), two_pools.pool(token, fee)
    depths = [two_pools.read(pool, "liquidity()", "uint128") for pool in (deep, narrow)]
    assert depths == sorted(depths)
    decision = guard_at(two_pools.url).pre_trade(token, narrow, 10_000, "buy")
    assert decision.evidence.slippage_pct > 84


def test_without_an_order_the_pool_is_the_one_that_holds_most(two_pools, guard_at):
    guard, narrow = guard_at(two_pools.url), two_pools.pool(GME, 500)
    slot0 = int(two_pools.rpc("eth_getStorageAt", narrow, "0x0", "latest"), 16)
    doubled_root = slot0 + slot0 % 2**160
    two_pools.rpc("anvil_setStorageAt", narrow, "0x0", f"0x{doubled_root:064x}")
    assert guard.fair_value(GME, narrow).pool_price_usd == pytest.approx(100)
    assert guard.fair_value(GME).pool_price_usd == pytest.approx(25)
    assert guard.position_value(GME, ONE).reliable


@pytest.mark.parametrize("symbol", ["GME", "NVDA"])
def test_price_impact_is_what_uniswaps_quoter_finds(chain, guard, symbol):
    token = chain.token(symbol)
    order = USDG, token, 200_000 * 10**6, 3_000, 0
    tokens_out = chain.read(chain.facts["quoter"], QUOTE, "uint256", order) / ONE
    decision = guard.pre_trade(token, None, 200_000, "buy")
    lost_pct = 100 * (1 - tokens_out * decision.evidence.pool_price_usd / 200_000)
    assert decision.evidence.slippage_pct == pytest.approx(lost_pct)
    assert decision.hazards == ["slippage"]


@pytest.mark.parametrize(("side", "feed_usd"), [("buy", 25 / 1.048), ("sell", 25 / 0.952)])
def test_the_whole_cost_is_premium_and_slippage_together(chain, guard, side, feed_usd):
    chain.publish("GME", feed_usd)
    evidence = guard.pre_trade(GME, None, 45_000, side).evidence
    assert abs(evidence.premium_pct) == pytest.approx(4.8)
    assert evidence.slippage_pct == pytest.approx(4.6, abs=0.05)
    assert evidence.cost_pct == pytest.approx(9.05, abs=0.15)


@pytest.mark.parametrize("usd_in", [1e-9, 9.99e14])
@pytest.mark.parametrize("side", ["buy", "sell"])
def test_an_order_of_dust_or_of_trillions_is_blocked(guard, side, usd_in):
    assert guard.pre_trade(GME, None, usd_in, side).hazards == ["slippage"]
