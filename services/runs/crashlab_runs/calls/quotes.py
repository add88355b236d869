"""Quote ids. One names its event, so finding a quote needs no index, and is good in one run."""

import re

from crashlab_runs.credentials import hashed

_QUOTE_ID = re.compile(r"q_([0-9]{1,5})_[0-9a-f]{12}")


def quote_id(run_id: str, seq: int) -> str:
    return f"q_{seq}_{hashed(run_id)[:12]}"


def quote_seq(run_id: str, text: str) -> int | None:
    """The event that an id points to, if this run could have issued it."""
    match = _QUOTE_ID.fullmatch(text)
    return int(match[1]) if match and text == quote_id(run_id, int(match[1])) else None
