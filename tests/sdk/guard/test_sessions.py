from datetime import datetime

import pytest

from crashlab.guard import EXCHANGE_HOURS, FEED_HOURS
from tests.sdk.guard.cases import CASES, MOMENTS

POLICIES = {"exchange": EXCHANGE_HOURS, "feed": FEED_HOURS}


@pytest.mark.parametrize(("timestamp", "exchange", "feed"), MOMENTS, ids=CASES["sessions"])
def test_each_policy_knows_the_session(typescript, timestamp, exchange, feed):
    for name, session in ("exchange", exchange), ("feed", feed):
        assert POLICIES[name].session_at(timestamp) == session
        assert typescript.ask("sessions", name, [timestamp]) == [session]


@pytest.mark.parametrize("name", POLICIES)
def test_typescripts_calendar_is_that_of_the_holidays_package(typescript, name):
    """If a new release of `holidays` knows of an unplanned closure, add it to calendar.ts."""
    start = int(datetime.fromisoformat("2025-01-01T14:00-05:00").timestamp())
    afternoons = range(start, start + 26 * 365 * 86_400, 86_400)
    moments = [each + hours * 3_600 for each in afternoons for hours in (0, 8)]
    sessions = zip(moments, typescript.ask("sessions", name, moments), strict=True)
    assert [at for at, session in sessions if session != POLICIES[name].session_at(at)] == []
