"""A round is no price once the multiplier has moved far from what it was at that round."""

import pytest

from tests.sdk.guard.clients import GME, ruling, worth
from tests.sdk.guard.nodes import rpc_reply, searching_at_most
from tests.support.loopback import json_server

CHANGED = ("defer", "multiplier-change")
REFUSALS = {
    "HTTP 400": (400, b"Too wide"),
    "HTTP 413": (413, b"Too wide"),
    "HTTP 504": (504, b"Too slow"),
    "an error": rpc_reply(error={"code": -32602, "message": "block range is too wide"}),
}


def change(chain, multiplier, after_sec):
    chain.schedule(GME, multiplier, chain.now + after_sec)
    chain.mine_at(chain.now + after_sec)


def test_a_split_counts_from_its_moment_until_the_next_round(chain, guard):
    chain.schedule(GME, 4, chain.now + 30)
    assert ruling(guard) == ("allow",)
    assert ruling(guard, now=chain.now + 30) == CHANGED
    chain.mine_at(chain.now + 30)
    assert ruling(guard) == CHANGED
    assert worth(guard) == (None, "multiplier-change")

    chain.publish("GME", 25, at=chain.now + 30)
    assert ruling(guard) == ("allow",)
    assert worth(guard) == (250,)

    change(chain, 4.0032, 200)  # A dividend, as only its log can show.
    assert ruling(guard) == ("allow",)


@pytest.mark.parametrize("dividend_after_sec", [200, 9_000], ids=["paid", "announced"])
def test_a_dividend_does_not_hide_the_split_before_it(chain, guard, dividend_after_sec):
    chain.publish("GME", 6.25)
    change(chain, 4, 100)
    chain.schedule(GME, 4.004, chain.now + dividend_after_sec)
    chain.mine_at(chain.now + 200)
    assert ruling(guard) == ruling(guard, "sell") == CHANGED
    assert worth(guard) == (None, "multiplier-change")


def test_small_changes_add_up(chain, guard):
    change(chain, 1.006, 100)
    assert ruling(guard) == ("allow",)
    change(chain, 1.012, 200)
    assert ruling(guard) == CHANGED


def test_a_split_that_was_called_off_does_not_count(chain, guard):
    chain.schedule(GME, 4, chain.now + 100)
    change(chain, 1.001, 200)
    assert ruling(guard) == ("allow",)


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_node_that_refuses_a_wide_search_is_asked_in_pages(chain, guard_at, refusal):
    change(chain, 4, 10)
    chain.publish("GME", 25, at=chain.now + 10)
    chain.schedule(GME, 4.004, chain.now + 20)
    chain.rpc("anvil_mine", 150)
    with json_server(searching_at_most(100, chain, REFUSALS[refusal])) as url:
        assert ruling(guard_at(url)) == ("allow",)
        change(chain, 8, 300)
        assert ruling(guard_at(url)) == CHANGED


def test_a_node_that_will_not_search_logs_cannot_hide_a_split(chain, guard_at):
    with json_server(searching_at_most(0, chain, REFUSALS["HTTP 400"])) as url:
        guard = guard_at(url)
        change(chain, 1.001, 10)
        assert ruling(guard) == ("allow",)
        chain.publish("GME", 6.25, at=chain.now + 10)
        change(chain, 4, 20)
        assert ruling(guard, "sell") == CHANGED
        chain.schedule(GME, 4.004, chain.now + 9_000)
        assert ruling(guard, "sell") == CHANGED


def test_the_search_gives_up_after_twenty_requests(chain, guard_at):
    change(chain, 4, 10)
    chain.rpc("anvil_mine", 220)
    node = searching_at_most(10, chain, REFUSALS["HTTP 413"])
    with json_server(node) as url:
        assert ruling(guard_at(url)) == CHANGED
    assert len(node.searches) == 20
