"""An account's limits that take too long to reach through a server."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from crashlab_kit.errors import RateLimited
from crashlab_kit.rates.limiter import RateLimiter
from crashlab_kit.settings import RateSettings
from crashlab_runs.accounts.allowances import DASHBOARD_PAGES, MAX_STREAMS, Allowances

LONGEST_RUN = SimpleNamespace(account_id="one", seq=60_000)


@pytest.fixture
def allowances():
    return Allowances(None, RateLimiter(RateSettings(rate_limits="on")), 200)


async def test_the_longest_run_can_be_read_once_a_minute_and_seen_in_the_dashboard_too(allowances):
    await allowances.read_report(LONGEST_RUN)
    await allowances.read_report(LONGEST_RUN, DASHBOARD_PAGES)
    await allowances.read_events(LONGEST_RUN, 99)
    with pytest.raises(RateLimited, match="pages of reports"):
        await allowances.read_events(LONGEST_RUN, 100)


def test_an_accounts_streams_leave_room_for_others(allowances):
    with ExitStack() as streams:
        for _ in range(MAX_STREAMS):
            streams.enter_context(allowances.stream("one"))
        streams.enter_context(allowances.stream("another"))
        with pytest.raises(RateLimited, match="1,000 streams"):
            streams.enter_context(allowances.stream("one"))
    with allowances.stream("one"):
        pass
