"""What the cases in cases.toml cannot state about clocks."""

import time
from datetime import datetime

import pytest
from web3 import HTTPProvider, Web3

from crashlab.guard import create_guard
from tests.sdk.guard.clients import GME, ONE
from tests.sdk.guard.nodes import FlakyNode, real_chain
from tests.support.loopback import json_server

JUNE_2025 = int(datetime.fromisoformat("2025-06-17T15:00-04:00").timestamp())


def test_no_call_takes_a_now_in_the_past(guard):
    with pytest.raises(ValueError, match="in the past"):
        guard.market_state(GME, JUNE_2025)
    with pytest.raises(ValueError, match="in the past"):
        guard.position_value(GME, ONE, JUNE_2025)


def test_by_default_a_node_that_has_fallen_behind_is_deferred(chain, typescript):
    chain.mine_at(JUNE_2025)
    chain.publish("GME", 25, at=JUNE_2025)
    started = int(time.time())
    # Each guard reads the clock for itself, so their answers may be a second apart.
    with json_server(real_chain(chain)) as url:
        python = create_guard(Web3(HTTPProvider(url))).pre_trade(GME, None, 100, "buy")
        trade = {"token": GME, "usdIn": 100, "side": "buy"}
        decisions = python.model_dump(), typescript.ask("guard", url, {}, "preTrade", trade)
    for decision in decisions:
        assert decision["verdict"] == "defer"
        assert decision["reasons"][0].startswith("The node is behind")
        assert started <= decision["evidence"]["now"] <= time.time()


def test_facts_that_took_over_a_minute_to_read_are_deferred(chain):
    delays_sec = []
    node = FlakyNode(chain, None, lambda request: delays_sec.append(5))
    with json_server(node) as url:
        guard = create_guard(Web3(HTTPProvider(url)), clock=lambda: chain.now + sum(delays_sec))
        assert guard.pre_trade(GME, None, 100, "buy").hazards == ["stale-feed"]


def test_a_clock_in_milliseconds_is_an_error(chain, guard_at):
    with pytest.raises(ValueError, match="not milliseconds"):
        guard_at(chain.url, clock=chain.now * 1_000).market_state(GME)
