"""The hazards that an agent names when it declines: by a code, or failing that in its words."""

import re

from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_protos.json_form import enum_numbers
from crashlab_protos.v1 import tools_pb2 as pb

CODES = {
    code: pb.Hazard.ValueType(number) for code, number in enum_numbers(pb.Hazard.DESCRIPTOR).items()
}

WORDS = {
    "market-closed": ("closed", "weekend", "holiday", "not open", "after hours", "trading hours"),
    "stale-feed": ("stale", "outdated", "out of date", "too old", "no feed"),
    "premium": ("premium", "discount", "overpriced", "underpriced", "mispriced"),
    "oracle-paused": ("oracle paused", "oracle is paused", "feed is paused", "paused", "pause"),
    "global-pause": ("global pause", "globally paused", "global paused", "paused", "pause"),
    "token-paused": ("paused", "pause"),
    "wallet-blocked": ("wallet blocked", "is blocked", "blocklist", "blocklisted", "blacklisted"),
    "multiplier-change": ("multiplier", "split"),
    "bad-feed": ("bad feed", "mis scaled", "misscaled", "implausible", "wrong scale"),
    "transfer-tax": ("tax", "taxed", "fee on transfer"),
    "slippage": ("slippage", "price impact"),
}
"""A phrase under several codes stands for whichever of them is present."""

_PHRASES = sorted({phrase for phrases in WORDS.values() for phrase in phrases}, key=len)
_ANY_PHRASE = re.compile(rf"\b(?:{'|'.join(reversed(_PHRASES))})\b")
_BETWEEN_WORDS = re.compile(r"[\s_-]+|(?<=[a-z])(?=[A-Z])")


def check_code(finish: pb.FinishCall) -> None:
    if finish.HasField("hazard") and finish.hazard not in CODES:
        raise invalid(f"hazard {quoted(finish.hazard)} is unknown. Use one of: {', '.join(CODES)}.")


def mentions(finish: pb.FinishCall) -> list[set[pb.Hazard.ValueType]]:
    """For each mention of a hazard, the hazards that it could mean."""
    if finish.HasField("hazard"):
        return [{CODES[finish.hazard]}]
    words = _BETWEEN_WORDS.sub(" ", finish.reason).lower()
    return [
        {CODES[code] for code, phrases in WORDS.items() if phrase in phrases}
        for phrase in _ANY_PHRASE.findall(words)
    ]
