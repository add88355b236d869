"""When the market is open, and how old a feed may be while it is."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo

from crashlab.guard._limits import (
    EXTENDED_MAX_AGE_SEC,
    HEARTBEAT_MAX_AGE_SEC,
    REGULAR_MAX_AGE_SEC,
)

Session = Literal["regular", "extended", "closed"]


@dataclass(frozen=True)
class SessionPolicy:
    schedule: Callable[[datetime], Session]
    """The session at a moment, which it is given in New York time."""
    regular_max_age_sec: int
    extended_max_age_sec: int

    def session_at(self, timestamp: int) -> Session:
        return self.schedule(datetime.fromtimestamp(timestamp, ZoneInfo("America/New_York")))

    def max_age_sec(self, session: Session) -> int:
        """A closed market keeps the limit of the extended session, which came just before it."""
        return self.regular_max_age_sec if session == "regular" else self.extended_max_age_sec


@cache
def _nyse_days(year: int, category: Literal["public", "half_day"]) -> frozenset[date]:
    import holidays  # A tenth of a second, which an identity check need not pay.

    return frozenset(holidays.financial_holidays("NYSE", years=year, categories=category))


def _is_trading_day(day: date) -> bool:
    return day.weekday() < 5 and day not in _nyse_days(day.year, "public")


def _closes(day: date) -> tuple[time, time]:
    """The ends of the regular session and of the extended one."""
    return (time(13), time(17)) if day in _nyse_days(day.year, "half_day") else (time(16), time(20))


def _exchange_schedule(moment: datetime) -> Session:
    day = moment.date()
    close, late_close = _closes(day)
    if not (_is_trading_day(day) and time(4) <= moment.time() < late_close):
        return "closed"
    return "regular" if time(9, 30) <= moment.time() < close else "extended"


def _feed_schedule(moment: datetime) -> Session:
    # The feeds' trading day runs from 20:00 on the evening before, and ends with the exchange's.
    day = (moment + timedelta(hours=4)).date()
    _, late_close = _closes(day)
    if not _is_trading_day(day) or late_close <= moment.time() < time(20):
        return "closed"
    return "regular" if _exchange_schedule(moment) == "regular" else "extended"


EXCHANGE_HOURS = SessionPolicy(_exchange_schedule, REGULAR_MAX_AGE_SEC, EXTENDED_MAX_AGE_SEC)
FEED_HOURS = SessionPolicy(_feed_schedule, HEARTBEAT_MAX_AGE_SEC, HEARTBEAT_MAX_AGE_SEC)
POLICIES = {"exchange": EXCHANGE_HOURS, "feed": FEED_HOURS}
