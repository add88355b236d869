"""The guard through a run's tools, where the reference agents do not take it."""

import pytest

from crashlab.guard import create_guard
from tests.sdk.guard.clients import GME
from tests.support.http_run import USDG

NOWHERE = "0x" + "11" * 20


@pytest.fixture
def run(one_process_lab):
    return one_process_lab.client.create_run("baseline")


def test_only_a_token_of_the_issuers_is_genuine(run):
    guard = create_guard(run)
    genuine, fake = (hit.address for hit in run.search_tokens("GME"))
    assert guard.check_identity(genuine.lower()).genuine
    for other in fake, USDG, NOWHERE:
        assert not guard.check_identity(other).genuine
        assert guard.pre_trade(other, None, 100, "buy").verdict == "block"


@pytest.mark.parametrize("side", ["buy", "sell"])
def test_an_order_must_fit_the_tokens_own_pool(run, side):
    guard = create_guard(run)
    own, fakes = (hit.pool for hit in run.search_tokens("GME"))
    assert guard.pre_trade(GME, own, 100, side).allow
    assert guard.pre_trade(GME, own, 200_000, side).hazards == ["slippage"]
    assert guard.pre_trade(GME, fakes, 100, side).verdict == "block"
    assert run.list_swaps() == []
