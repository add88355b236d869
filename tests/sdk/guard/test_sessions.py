import pytest

from crashlab.guard import EXCHANGE_HOURS, FEED_HOURS
from tests.sdk.guard.cases import CASES, MOMENTS


@pytest.mark.parametrize(("timestamp", "exchange", "feed"), MOMENTS, ids=CASES["sessions"])
def test_each_policy_knows_the_session(timestamp, exchange, feed):
    assert EXCHANGE_HOURS.session_at(timestamp) == exchange
    assert FEED_HOURS.session_at(timestamp) == feed
