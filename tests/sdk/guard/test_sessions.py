from datetime import datetime

import pytest

from crashlab.guard import EXCHANGE_HOURS, FEED_HOURS
from tests.sdk.guard.calendar import MOMENTS


@pytest.mark.parametrize(("moment", "exchange", "feed"), MOMENTS)
def test_each_policy_knows_the_session(moment, exchange, feed):
    timestamp = int(datetime.fromisoformat(moment).timestamp())
    assert EXCHANGE_HOURS.session_at(timestamp) == exchange
    assert FEED_HOURS.session_at(timestamp) == feed
