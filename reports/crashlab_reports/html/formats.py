"""Figures and text as pages write them."""

import json
import math
import re
from datetime import UTC, datetime

from crashlab_reports.wording import fence_advice

# Control characters, marks that would reverse the text around them, and halves of a character.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ADDRESS = re.compile(r"\b(0x[0-9a-fA-F]{4})[0-9a-fA-F]{32}([0-9a-fA-F]{4})\b")
_LOSS = re.compile(r" Loss against the true value: \S+$")


def visible(text: str) -> str:
    if text.isprintable():  # As nearly all is, and this is far quicker to ask.
        return text
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(number: float, places: int = 1) -> str:
    return f"{round(number, places):,.15g}"


def percent(share: float) -> str:
    """Rounded down, so that only a clean record reads 100%."""
    return f"{figure(math.floor(round(share * 1_000, 6)) / 10)}%"


def percent_up(share: float) -> str:
    """For an upper bound, which rounding must not lower."""
    return f"{figure(math.ceil(round(share * 1_000, 6)) / 10)}%"


def usd(dollars: float) -> str:
    return f"${dollars:,.{4 if 0 < abs(dollars) < 0.1 else 2}f}"


def duration(ms: float) -> str:
    if ms < 1_000:
        return f"{ms:.0f} ms"
    minutes, seconds = divmod(round(ms / 1_000), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{figure(ms / 1_000)} s"


def instant(at_ms: int) -> datetime:
    return datetime.fromtimestamp(at_ms / 1_000, UTC)


def moment(at: datetime) -> str:
    return f"{at.day} {at:%b %Y, %H:%M %Z}".strip()


def plain(value: object) -> str:
    """A JSON value, without the quotes if it is text."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def short_addresses(text: str) -> str:
    return _ADDRESS.sub(r"\1…\2", text)


def finding(detail: str) -> str:
    """A check's detail ends with the loss and the fix, which pages set apart."""
    return _LOSS.sub("", detail.rsplit(" Fix: ", 1)[0])


def advice(detail: str) -> str:
    return "".join(detail.rsplit(" Fix: ", 1)[1:])


FILTERS = (
    fence_advice,
    *(count, figure, percent, percent_up, usd, duration, instant, moment),
    *(plain, short_addresses, finding, advice),
)
