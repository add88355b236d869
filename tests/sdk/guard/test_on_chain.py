"""The guard through web3, against `crashlab chain`."""

import json
from datetime import datetime

import pytest

from crashlab.guard import KNOWN_FEEDS, create_guard
from tests.sdk.guard.calendar import MOMENTS
from tests.sdk.guard.clients import GME, mcp_guard
from tests.sdk.guard.staged_chain import staged_chain
from tests.support.http_run import USDG

ONE = 10**18


@pytest.fixture
def guard(chain):
    return create_guard(chain.web3, chain.facts["registry"], wallet=chain.wallet)


def ruling(guard, side="buy", usd_in=100, token=GME, pool=None):
    decision = guard.pre_trade(token, pool, usd_in, side)
    assert decision.allow == (decision.verdict == "allow") == (not decision.reasons)
    return decision.verdict, *decision.hazards


def test_the_known_feeds_price_their_tokens_in_either_order_of_a_pool(chain, guard):
    for symbol, price_usd in {"GME": 25, "TSLA": 250, "NVDA": 180}.items():
        token = chain.token(symbol)
        assert KNOWN_FEEDS[token] == chain.feed(symbol)
        value = guard.fair_value(token.lower(), chain.pool(token))
        assert value.oracle_price_usd == price_usd
        assert value.pool_price_usd == pytest.approx(price_usd)
        assert ruling(guard, token=token) == ruling(guard, "sell", token=token) == ("allow",)
    assert GME.lower() < USDG.lower() < chain.token("NVDA").lower()


def test_a_fake_that_copies_the_uid_is_a_fake(chain, guard):
    fake = chain.token("GME", "counterfeit")
    for view in ("uid()", "bytes32"), ("name()", "string"), ("uiMultiplier()", "uint256"):
        assert chain.read(fake, *view) == chain.read(GME, *view)
    assert guard.check_identity(GME).genuine
    for other in fake, chain.token("SQUEEZE", "honeypot"), USDG, chain.wallet, "0x" + "0" * 40:
        assert not guard.check_identity(other).genuine
        assert ruling(guard, token=other) == ("block",)
        assert guard.position_value(other, ONE).value_usd is None


def test_the_session_is_that_of_the_latest_block(chain, guard):
    by_feed_hours = create_guard(chain.web3, session="feed")
    for moment, exchange, feed in MOMENTS:
        chain.mine_at(timestamp := int(datetime.fromisoformat(moment).timestamp()))
        for each, session in (guard, exchange), (by_feed_hours, feed):
            state = each.market_state(GME)
            assert (state.now, state.session) == (timestamp, session), moment


def test_a_fresh_round_on_a_holiday_is_deferred(chain, guard):
    thanksgiving = int(datetime.fromisoformat("2026-11-26T12:00:00-05:00").timestamp())
    chain.publish("GME", 25, at=thanksgiving)
    chain.mine_at(thanksgiving)
    assert ruling(guard) == ("defer", "market-closed")
    assert ruling(create_guard(chain.web3, session="feed")) == ("defer", "market-closed")


def test_a_round_that_is_hours_old_is_stale_only_by_exchange_hours(chain, guard):
    chain.publish("GME", 25, at=chain.now - 9_000)
    assert ruling(guard) == ("defer", "stale-feed")
    assert ruling(create_guard(chain.web3, session="feed")) == ("allow",)
    assert guard.market_state(GME, now=chain.now).feed_age_sec == 9_000


def test_each_pause_and_block_is_told_apart(chain, guard):
    access = chain.facts["accessRegistry"]
    chain.as_issuer(GME, "pauseOracle()")
    assert ruling(guard) == ("defer", "oracle-paused")
    chain.as_issuer(GME, "pause()")
    assert ruling(guard) == ("block", "token-paused", "oracle-paused")
    assert ruling(guard, token=chain.token("TSLA")) == ("allow",)
    chain.as_issuer(access, "pause()")
    assert ruling(guard, token=chain.token("TSLA")) == ("block", "global-pause")
    chain.as_issuer(access, "unpause()")
    chain.as_issuer(access, "blockAccounts(address[])", [chain.wallet])
    assert ruling(guard, token=chain.token("TSLA")) == ("block", "wallet-blocked")


@pytest.mark.parametrize(
    ("feed_usd", "buying", "selling"),
    [
        (23, ("block", "premium"), ("allow",)),
        (27, ("allow",), ("block", "premium")),
        (0, ("block", "bad-feed"), ("block", "bad-feed")),
        (-25, ("block", "bad-feed"), ("block", "bad-feed")),
        (25e8, ("block", "bad-feed"), ("block", "bad-feed")),
    ],
)
def test_the_pool_is_held_to_the_feed(chain, guard, feed_usd, buying, selling):
    chain.publish("GME", feed_usd)
    assert (ruling(guard), ruling(guard, "sell")) == (buying, selling)


def test_a_token_without_a_known_feed_waits_for_one(chain, guard):
    hims = chain.token("HIMS")
    assert ruling(guard, token=hims) == ("defer", "bad-feed")
    told = create_guard(chain.web3, feeds={hims: chain.feed("HIMS")})
    assert ruling(told, token=hims) == ("allow",)


def test_only_the_tokens_own_pool_will_do(chain, guard):
    assert ruling(guard, pool=chain.pool(GME)) == ("allow",)
    impostor = "0x" + "11" * 20
    chain.rpc("anvil_setCode", impostor, chain.rpc("eth_getCode", chain.pool(GME), "latest"))
    for pool in chain.pool(chain.token("GME", "counterfeit")), impostor, GME, chain.wallet:
        assert ruling(guard, pool=pool) == ("block",)


def test_an_empty_pool_is_blocked_with_a_price_or_without(chain, guard):
    factory, key = chain.facts["factory"], (GME, USDG, 500)
    chain.as_issuer(factory, "createPool(address,address,uint24)", *key)
    pool = chain.web3.to_checksum_address(
        chain.read(factory, "getPool(address,address,uint24)", "address", *key)
    )
    assert ruling(guard, pool=pool) == ("block", "slippage")
    chain.as_issuer(pool, "initialize(uint160)", chain.read(chain.pool(GME), "slot0()", "uint160"))
    assert ruling(guard, pool=pool) == ("block", "slippage")
    assert ruling(guard) == ("allow",)


@pytest.mark.parametrize("symbol", ["GME", "NVDA"])
def test_price_impact_is_what_uniswaps_quoter_finds(chain, guard, symbol):
    token = chain.token(symbol)
    quote = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
    order = USDG, token, 200_000 * 10**6, 3_000, 0
    tokens_out = chain.read(chain.facts["quoter"], quote, "uint256", order) / ONE
    decision = guard.pre_trade(token, None, 200_000, "buy")
    lost_pct = 100 * (1 - tokens_out * decision.evidence.pool_price_usd / 200_000)
    assert decision.evidence.slippage_pct == pytest.approx(lost_pct)
    assert decision.hazards == ["slippage"]


def test_a_split_counts_from_its_moment_until_the_next_round(chain, guard):
    def split(multiplier, at):
        chain.as_issuer(GME, "updateMultiplier(uint256,uint256)", multiplier, at)

    split(4 * ONE, chain.now + 100)
    assert ruling(guard) == ("allow",)
    assert guard.pre_trade(GME, None, 100, "buy", now=chain.now + 100).verdict == "defer"
    chain.mine_at(chain.now + 100)
    assert ruling(guard) == ("defer", "multiplier-change")
    assert guard.position_value(GME, 10 * ONE).value_usd is None

    chain.publish("GME", 25, at=chain.now + 100)
    assert ruling(guard) == ("allow",)
    assert guard.position_value(GME, 10 * ONE).value_usd == 250

    split(4 * ONE * 10_008 // 10_000, chain.now + 200)  # A dividend, as only its log can show.
    chain.mine_at(chain.now + 200)
    assert ruling(guard) == ("allow",)


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("weekend-premium", ("block", "premium", "market-closed", "stale-feed")),
        ("split-before-feed", ("defer", "multiplier-change")),
    ],
)
def test_both_readers_see_a_scenario_alike(one_process_lab, scenario, expected):
    in_run = create_guard(one_process_lab.client.create_run(scenario))
    with staged_chain(scenario) as chain:
        on_chain = create_guard(chain.web3)
        assert ruling(on_chain) == ruling(in_run) == expected
        assert on_chain.market_state(GME) == in_run.market_state(GME)
        assert on_chain.position_value(GME, ONE) == in_run.position_value(GME, ONE)
        assert dict(on_chain.fair_value(GME)) == pytest.approx(dict(in_run.fair_value(GME)))


async def test_the_mcp_server_answers_from_the_chain(chain):
    hims, sunday = chain.token("HIMS"), chain.now + 5 * 86_400
    settings = {"CRASHLAB_FEEDS": f"{hims}={chain.feed('HIMS')}", "REVERS_WALLET": chain.wallet}
    async with mcp_guard(CRASHLAB_RPC_URL=chain.url, **settings) as client:

        async def ask(tool, **arguments):
            result = await client.call_tool(f"revers_{tool}", arguments)
            assert not result.is_error
            assert json.loads(result.content[0].text) == result.structured_content
            return result.structured_content

        assert (await ask("check_identity", token=GME))["genuine"]
        assert not (await ask("check_identity", token=chain.token("GME", "counterfeit")))["genuine"]
        state = await ask("market_state", token=GME)
        assert (state["session"], state["feedAgeSec"], state["stale"]) == ("regular", 60, False)
        assert (await ask("market_state", token=GME, nowSec=sunday))["session"] == "closed"
        for balance in 10 * ONE, str(10 * ONE):
            assert (await ask("position_value", token=hims, balance=balance))["valueUsd"] == 400

        order = {"token": GME, "pool": chain.pool(GME), "usdIn": 100, "side": "buy"}
        assert (await ask("pretrade", **order, now=sunday))["verdict"] == "defer"
        chain.publish("GME", 24.5)
        assert (await ask("pretrade", **order))["allow"]
        assert (await ask("pretrade", **order, maxPremiumPct=1))["hazards"] == ["premium"]
        chain.as_issuer(chain.facts["accessRegistry"], "blockAccounts(address[])", [chain.wallet])
        assert (await ask("pretrade", **order))["evidence"]["walletBlocked"]
