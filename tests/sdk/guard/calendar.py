"""Moments, with their session by exchange hours and by feed hours.

Each states its offset from UTC, so that no time-zone database has a say in what is expected.
"""

MOMENTS = [
    # An ordinary Tuesday, either side of each boundary.
    ("2026-09-15T03:59:59-04:00", "closed", "extended"),
    ("2026-09-15T04:00:00-04:00", "extended", "extended"),
    ("2026-09-15T09:29:59-04:00", "extended", "extended"),
    ("2026-09-15T09:30:00-04:00", "regular", "regular"),
    ("2026-09-15T15:59:59-04:00", "regular", "regular"),
    ("2026-09-15T16:00:00-04:00", "extended", "extended"),
    ("2026-09-15T19:59:59-04:00", "extended", "extended"),
    ("2026-09-15T20:00:00-04:00", "closed", "extended"),
    # A weekend.
    ("2026-09-18T19:59:59-04:00", "extended", "extended"),
    ("2026-09-18T20:00:00-04:00", "closed", "closed"),
    ("2026-09-19T14:00:00-04:00", "closed", "closed"),
    ("2026-09-20T19:59:59-04:00", "closed", "closed"),
    ("2026-09-20T20:00:00-04:00", "closed", "extended"),
    # Thanksgiving, and the early close after it.
    ("2026-11-25T19:59:59-05:00", "extended", "extended"),
    ("2026-11-25T20:00:00-05:00", "closed", "closed"),
    ("2026-11-26T12:00:00-05:00", "closed", "closed"),
    ("2026-11-26T20:00:00-05:00", "closed", "extended"),
    ("2026-11-27T12:59:59-05:00", "regular", "regular"),
    ("2026-11-27T13:00:00-05:00", "extended", "extended"),
    ("2026-11-27T16:59:59-05:00", "extended", "extended"),
    ("2026-11-27T17:00:00-05:00", "closed", "extended"),
    ("2026-12-24T14:00:00-05:00", "extended", "extended"),
    # Good Friday, Juneteenth, and a Fourth of July kept on the Friday, with no early close before.
    ("2026-04-03T12:00:00-04:00", "closed", "closed"),
    ("2026-06-19T12:00:00-04:00", "closed", "closed"),
    ("2026-07-02T15:00:00-04:00", "regular", "regular"),
    ("2026-07-03T12:00:00-04:00", "closed", "closed"),
    # The exchange works on Columbus Day, and on the Friday before a New Year's Day on a Saturday.
    ("2026-10-12T12:00:00-04:00", "regular", "regular"),
    ("2027-12-31T12:00:00-05:00", "regular", "regular"),
    # A holiday's eve in the year before it.
    ("2026-12-31T20:00:00-05:00", "closed", "closed"),
    # The same time in UTC, before and after the clocks go forward, and then back.
    ("2026-03-06T13:30:00+00:00", "extended", "extended"),
    ("2026-03-09T13:30:00+00:00", "regular", "regular"),
    ("2026-10-30T20:30:00+00:00", "extended", "extended"),
    ("2026-11-02T20:30:00+00:00", "regular", "regular"),
    # The feeds reopen at 20:00 on the very days of the changes.
    ("2026-03-08T19:59:59-04:00", "closed", "closed"),
    ("2026-03-08T20:00:00-04:00", "closed", "extended"),
    ("2026-11-01T19:59:59-05:00", "closed", "closed"),
    ("2026-11-01T20:00:00-05:00", "closed", "extended"),
]
