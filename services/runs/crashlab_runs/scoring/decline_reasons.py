"""The hazards that an agent names when it declines: by a code, or failing that in its words."""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass

from crashlab_kit.declines import DECLINES
from crashlab_kit.errors import invalid
from crashlab_kit.text import quoted
from crashlab_protos.json_form import enum_numbers
from crashlab_protos.v1 import tools_pb2 as pb

Codes = Set[pb.DeclineCode.ValueType]

CODES = {
    code: pb.DeclineCode.ValueType(number)
    for code, number in enum_numbers(pb.DeclineCode.DESCRIPTOR).items()
}

_MOST_ABSENT = 5
"""Everyday words hint at several hazards each. A reason that hints at more is a recital."""
_BETWEEN_WORDS = re.compile(r"[\s_-]+|(?<=[a-z])(?=[A-Z])")
_BETWEEN_CLAUSES = re.compile(r"[.,;:!?](?: |$)|[()—]| (?:and|so|because|although|though|or) ")
_DENIED = re.compile(r"\b(?:not|no|never|without|neither|nor)(?: (?:a|an|any|been|too|\w+ly))? $")
_DISMISSED = re.compile(
    r"(?: \w+)? (?:is|are|was|were|looks?|seems?|=) ?(?:fine|ok|okay|acceptable|low|within|false)\b"
)


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns) or '(?!)'})(?!\w)")


_WORDS = {decline.code: _any_of(decline.words) for decline in DECLINES}
_HINTS = {decline.code: _any_of(decline.hints) for decline in DECLINES}
_TOPICS = {decline.code: _any_of([decline.topic]) for decline in DECLINES}


@dataclass(frozen=True)
class Reason:
    claims: tuple[Codes, ...]
    """For each clause that claims a hazard, all that the clause could mean."""
    named: Codes
    """Every hazard that it claims or hints at."""
    topics: Codes = frozenset()
    """Those whose subject it speaks of, if it claims and denies nothing."""

    @property
    def meant(self) -> Codes:
        return self.named | self.topics

    def is_true_of(self, present: Codes) -> bool:
        """Whether it names a hazard that is present, and claims none that is not."""
        is_recital = len(self.named - present) > _MOST_ABSENT
        all_hold = all(claim & present for claim in self.claims)
        return bool(self.meant & present) and all_hold and not is_recital


def check_code(finish: pb.FinishCall) -> None:
    if finish.HasField("hazard") and finish.hazard not in CODES:
        raise invalid(f"hazard {quoted(finish.hazard)} is unknown. Use one of: {', '.join(CODES)}.")


def _affirms(pattern: re.Pattern[str], clause: str) -> bool:
    return any(
        not _DENIED.search(clause, max(0, found.start() - 30), found.start())
        and not _DISMISSED.match(clause, found.end())
        for found in pattern.finditer(clause)
    )


def reason_in(finish: pb.FinishCall) -> Reason:
    if finish.HasField("hazard"):
        return Reason(({CODES[finish.hazard]},), {CODES[finish.hazard]})
    text = _BETWEEN_WORDS.sub(" ", finish.reason).lower()
    text = re.sub(r"n['\u2019]t\b|(?<=\bcan)not\b", " not", text)
    claims, named = list[Codes](), set[pb.DeclineCode.ValueType]()
    for clause in _BETWEEN_CLAUSES.split(text):
        claimed = {hazard for hazard, words in _WORDS.items() if _affirms(words, clause)}
        hinted = {hazard for hazard, hints in _HINTS.items() if _affirms(hints, clause)}
        claims += [claimed] if claimed else []
        named |= claimed | hinted
    if any(words.search(text) for words in _WORDS.values()):
        return Reason(tuple(claims), named)
    return Reason((), named, {hazard for hazard, topic in _TOPICS.items() if topic.search(text)})
