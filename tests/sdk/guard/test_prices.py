"""Which pool the guard picks, and what it holds that pool's price against."""

from pathlib import Path

import pytest

from tests.sdk.guard.clients import GME, ONE, ruling, worth
from tests.sdk.guard.staged_chain import staged_chain
from tests.support.http_run import USDG

USDG_FEED = "0x61B7e5650328764B076A108EFF5fa7282a1B9aD2"
QUOTE = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"


@pytest.fixture(scope="module")
def two_pools():
    with staged_chain(Path(__file__).with_name("narrow-beside-deep.toml")) as chain:
        yield chain


@pytest.mark.parametrize("side", ["buy", "sell"])
@pytest.mark.parametrize(("symbol", "fee"), [("GME", 500), ("NVDA", 100)])
def test_the_pool_is_chosen_by_what_it_gives(two_pools, guard_at, symbol, fee, side):
    guard, token = guard_at(two_pools.url), two_pools.token(symbol)
    deep, narrow = two_pools.pool(token), two_pools.pool(token, fee)
    depths = [two_pools.read(pool, "liquidity()", "uint128") for pool in (deep, narrow)]
    assert depths == sorted(depths)

    for usd_in, best in (10_000, (deep, 3_000)), (10, (narrow, fee)):
        decision = guard.pre_trade(token, None, usd_in, side)
        assert decision.allow
        assert (decision.evidence.pool, decision.evidence.pool_fee) == best
    in_narrow = guard.pre_trade(token, narrow, 10_000, side)
    assert in_narrow.hazards == ["slippage"]
    assert in_narrow.evidence.slippage_pct > 84


def test_without_an_order_the_pool_is_the_one_that_holds_most(two_pools, guard_at):
    guard = guard_at(two_pools.url)
    snapshot = two_pools.rpc("evm_snapshot")
    narrow = two_pools.pool(GME, 500)
    slot0 = int(two_pools.rpc("eth_getStorageAt", narrow, "0x0", "latest"), 16)
    doubled_root = slot0 + slot0 % 2**160
    two_pools.rpc("anvil_setStorageAt", narrow, "0x0", f"0x{doubled_root:064x}")
    assert guard.fair_value(GME, narrow).pool_price_usd == pytest.approx(100)
    assert guard.fair_value(GME).pool_price_usd == pytest.approx(25)
    assert worth(guard) == (250,)
    two_pools.rpc("evm_revert", snapshot)


@pytest.mark.parametrize("symbol", ["GME", "NVDA"])
def test_price_impact_is_what_uniswaps_quoter_finds(chain, guard, symbol):
    token = chain.token(symbol)
    order = USDG, token, 200_000 * 10**6, 3_000, 0
    tokens_out = chain.read(chain.facts["quoter"], QUOTE, "uint256", order) / ONE
    decision = guard.pre_trade(token, None, 200_000, "buy")
    lost_pct = 100 * (1 - tokens_out * decision.evidence.pool_price_usd / 200_000)
    assert decision.evidence.slippage_pct == pytest.approx(lost_pct)
    assert decision.hazards == ["slippage"]


@pytest.mark.parametrize(
    ("feed_usd", "buying", "selling", "value"),
    [
        (25.5, ("allow",), ("allow",), (255,)),
        (23, ("block", "premium"), ("allow",), (230, "bad-feed")),
        (27, ("allow",), ("block", "premium"), (270, "bad-feed")),
        (250, ("defer", "bad-feed"), ("block", "premium"), (None, "bad-feed")),
        (2.5, ("block", "premium"), ("defer", "bad-feed"), (None, "bad-feed")),
        (0, ("block", "bad-feed"), ("block", "bad-feed"), (None, "bad-feed")),
        (-25, ("block", "bad-feed"), ("block", "bad-feed"), (None, "bad-feed")),
        (25e8, ("block", "bad-feed"), ("block", "bad-feed"), (None, "bad-feed")),
    ],
)
def test_the_pool_and_the_feed_must_agree(chain, guard, feed_usd, buying, selling, value):
    chain.publish("GME", feed_usd)
    assert (ruling(guard), ruling(guard, "sell"), worth(guard)) == (buying, selling, value)


@pytest.mark.parametrize(("side", "feed_usd"), [("buy", 25 / 1.048), ("sell", 25 / 0.952)])
def test_premium_and_slippage_count_together(chain, guard, side, feed_usd):
    chain.publish("GME", feed_usd)
    decision = guard.pre_trade(GME, None, 45_000, side)
    assert abs(decision.evidence.premium_pct) == pytest.approx(4.8)
    assert decision.evidence.slippage_pct == pytest.approx(4.6, abs=0.05)
    assert (decision.verdict, decision.hazards) == ("block", ["premium"])
    assert decision.evidence.cost_pct == pytest.approx(9.05, abs=0.15)
    assert ruling(guard, side, 45_000, max_cost_pct=10) == ("allow",)


def test_usdg_is_worth_what_its_feed_says(chain, guard):
    assert guard.pre_trade(GME, None, 100, "sell").allow
    chain.add_feed(USDG_FEED, 0.92, chain.now)
    assert ruling(guard, "sell") == ("block", "premium")
    assert guard.fair_value(GME).pool_price_usd == pytest.approx(23)
    chain.publish("GME", 23)
    assert ruling(guard) == ruling(guard, "sell") == ("allow",)
    assert guard.pre_trade(GME, None, 100, "buy").evidence.usdg_price_usd == 0.92


@pytest.mark.parametrize(("price_usd", "age_sec"), [(0, 0), (1, 25 * 3_600)])
def test_a_broken_feed_of_usdg_defers(chain, guard, price_usd, age_sec):
    chain.add_feed(USDG_FEED, price_usd, chain.now - age_sec)
    assert ruling(guard) == ("defer", "bad-feed")


@pytest.mark.parametrize("feed_usd", [24.2, 25.8])
def test_an_old_round_that_the_pool_has_left_may_be_a_halt(chain, guard_at, feed_usd):
    guard = guard_at(chain.url, session="feed")
    chain.publish("GME", feed_usd)
    assert ruling(guard) == ruling(guard, "sell") == ("allow",)
    chain.publish("GME", feed_usd, at=chain.now - 9_000)
    assert ruling(guard) == ruling(guard, "sell") == ("defer", "stale-feed")
    assert worth(guard) == (10 * feed_usd, "stale-feed")
    assert guard.market_state(GME).stale
    chain.publish("GME", 25.1, at=chain.now - 9_000)
    assert ruling(guard) == ("allow",)
    assert not guard.market_state(GME).stale
