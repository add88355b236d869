"""Both guards against `crashlab chain`, where a case needs more than cases.toml can state."""

import json

import pytest

from crashlab.guard import KNOWN_FEEDS, create_guard
from tests.sdk.guard.clients import GME, ONE, mcp_guard, ruling
from tests.sdk.guard.nodes import REFUSALS, searching_at_most
from tests.sdk.guard.staged_chain import staged_chain
from tests.support.http_run import USDG
from tests.support.loopback import json_server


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


def test_a_token_without_a_known_feed_waits_for_one(chain, guard, guard_at):
    hims = chain.token("HIMS")
    assert ruling(guard, token=hims) == ("defer", "bad-feed")
    told = guard_at(chain.url, feeds={hims: chain.feed("HIMS")})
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


def test_the_search_of_logs_gives_up_after_twenty_requests(chain, guard_at):
    chain.schedule(GME, 4, chain.now + 10)
    chain.mine_at(chain.now + 10)
    chain.rpc("anvil_mine", 220)
    node = searching_at_most(10, chain, REFUSALS["HTTP 413"])
    with json_server(node) as url:
        assert ruling(guard_at(url)) == ("defer", "multiplier-change")
    assert len(node.searches) == 40
    assert node.searches[:20] == node.searches[20:]  # Python's, and then TypeScript's.


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("weekend-premium", ("block", "premium", "market-closed", "stale-feed")),
        ("split-before-feed", ("defer", "multiplier-change")),
    ],
)
def test_both_readers_see_a_scenario_alike(one_process_lab, guard_at, scenario, expected):
    in_run = create_guard(one_process_lab.client.create_run(scenario))
    with staged_chain(scenario) as chain:
        on_chain = guard_at(chain.url)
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
        past = await client.call_tool("revers_pretrade", order | {"now": chain.now - 86_400})
        assert past.is_error
        assert past.structured_content["error"]["code"] == "invalid_arguments"
        chain.publish("GME", 24.5)
        assert (await ask("pretrade", **order))["allow"]
        assert (await ask("pretrade", **order, maxPremiumPct=1))["hazards"] == ["premium"]
        assert (await ask("pretrade", **order, maxCostPct=2))["hazards"] == ["premium"]
        chain.as_issuer(chain.facts["accessRegistry"], "blockAccounts(address[])", [chain.wallet])
        assert (await ask("pretrade", **order))["evidence"]["walletBlocked"]
