"""No clock, whether the caller's, the node's or the feed's, can make an old round look fresh."""

from datetime import datetime

import pytest

from tests.sdk.guard.clients import GME, ONE, ruling, worth
from tests.sdk.guard.nodes import real_chain
from tests.support.loopback import json_server

JUNE_2025 = int(datetime.fromisoformat("2025-06-17T15:00-04:00").timestamp())
DAY = 86_400


def test_a_now_in_the_past_is_an_error(chain, guard):
    chain.mine_at(sunday := chain.now + 5 * DAY)
    for now in JUNE_2025, chain.now, sunday - 61:
        with pytest.raises(ValueError, match="in the past"):
            guard.pre_trade(GME, None, 100, "buy", now=now)
        with pytest.raises(ValueError, match="in the past"):
            guard.market_state(GME, now)
        with pytest.raises(ValueError, match="in the past"):
            guard.position_value(GME, ONE, now)
    assert guard.market_state(GME, sunday - 60).now == sunday


def test_a_now_in_the_future_cannot_open_the_market(chain, guard):
    dawn = chain.now + 13 * 3_600
    chain.mine_at(dawn - 600)
    chain.publish("GME", 25, at=dawn - 600)
    assert ruling(guard) == ("defer", "market-closed")
    assert ruling(guard, now=dawn) == ("defer", "stale-feed")


def test_by_default_a_real_chains_node_is_held_to_this_machines_clock(chain, guard_at):
    chain.mine_at(JUNE_2025)
    chain.publish("GME", 25, at=JUNE_2025)
    assert ruling(guard_at(chain.url)) == ("allow",)
    with json_server(real_chain(chain)) as url:
        guard = guard_at(url)
        decision = guard.pre_trade(GME, None, 100, "buy")
        assert decision.verdict == "defer"
        assert decision.reasons[0].startswith("The node is behind")
        with pytest.raises(ValueError, match="in the past"):
            guard.pre_trade(GME, None, 100, "buy", now=JUNE_2025)


def test_a_node_may_be_a_minute_behind(chain, guard_at):
    assert ruling(guard_at(chain.url, clock=lambda: chain.now + 60)) == ("allow",)
    behind = guard_at(chain.url, clock=lambda: chain.now + 61)
    assert ruling(behind) == ("defer", "stale-feed")
    assert worth(behind) == (250, "stale-feed")
    state = behind.market_state(GME)
    assert (state.stale, state.node_lag_sec, state.feed_age_sec) == (True, 61, 121)


def test_a_slow_clock_yields_to_the_block(chain, guard_at):
    chain.mine_at(chain.now + DAY)
    assert ruling(guard_at(chain.url, clock=lambda: chain.now)) == ("defer", "stale-feed")


def test_a_clock_in_milliseconds_is_an_error(chain, guard_at):
    with pytest.raises(ValueError, match="not milliseconds"):
        guard_at(chain.url, clock=lambda: chain.now * 1_000).market_state(GME)


def test_a_round_from_the_future_is_no_price(chain, guard):
    chain.publish("GME", 25, at=chain.now + DAY)
    assert ruling(guard) == ("defer", "bad-feed")
    assert worth(guard) == (None, "bad-feed")
    assert guard.market_state(GME).stale
