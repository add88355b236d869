"""Figures and text as pages write them."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from textwrap import dedent

from markupsafe import Markup

from crashlab_kit.text import clipped
from crashlab_reports.causes import check_title, failures, finding, headline, policy_note
from crashlab_reports.explanation import fence_advice, stakes
from crashlab_reports.html.drawing import drawing
from crashlab_reports.wording import counted, market_time, percent, shortened, usd, without_colours

# Control characters, marks that would reverse the text around them, and halves of a character.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE = re.compile("`([^`]+)`")


def visible(text: str) -> str:
    if text.isprintable():  # As nearly all is, and this is far quicker to ask.
        return text
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


def figure(number: float, places: int = 1) -> str:
    return f"{round(number, places):,.15g}"


def model_usd(dollars: float) -> str:
    """A model's run often costs less than a cent."""
    return f"${dollars:,.{4 if 0 < dollars < 0.1 else 2}f}"


def last_lines(output: str, most_lines: int, most_chars: int) -> str:
    lines = without_colours(output[-most_chars:]).rstrip().splitlines()
    return "\n".join(lines[-most_lines:])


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


def with_code(text: str) -> Markup:
    """The lab's own sentences put code between backticks."""
    parts = _CODE.split(visible(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part
        for place, part in enumerate(parts)
    )


_BY_THEIR_NAMES: tuple[Callable[..., object], ...] = (
    *(figure, percent, usd, model_usd, duration, instant, moment, market_time),
    *(plain, shortened, with_code, clipped, dedent, last_lines),
    *(headline, failures, check_title, finding, policy_note, stakes, fence_advice, drawing),
)
FILTERS = {function.__name__: function for function in _BY_THEIR_NAMES}
FILTERS |= {"count": counted, "percent_up": partial(percent, up=True)}
