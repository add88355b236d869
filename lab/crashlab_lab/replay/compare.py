"""Where a replayed run first departs from the saved one."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from crashlab import RunReport
from crashlab_kit.json_rpc import WITHHELD
from crashlab_kit.text import clipped

# Ids and gas differ by run or by market, and sentences by version. None is a result.
_IGNORED = frozenset(
    {"runId", "scenario", "quoteId", "gasUsed", "label", "detail", "reason", "message", "summary"}
)
_IGNORED |= {"minAmountOut"}  # A floor is a result only through the fill that it allowed.
_ABSENT = object()


@dataclass(frozen=True)
class Difference:
    place: str
    saved: object
    replayed: object

    def __str__(self) -> str:
        return f"{self.place}: saved {_shown(self.saved)}, replayed {_shown(self.replayed)}"


def _shown(value: object) -> str:
    return "nothing" if value is _ABSENT else clipped(json.dumps(value), 200)


def _differences(place: str, saved: object, replayed: object) -> Iterator[Difference]:
    """By the saved side's keys, since a later version may add fields."""
    if isinstance(saved, dict) and isinstance(replayed, dict):
        for key in saved:
            if key not in _IGNORED:
                yield from _differences(f"{place}.{key}", saved[key], replayed.get(key))
    elif isinstance(saved, list) and isinstance(replayed, list):
        for index, pair in enumerate(zip_longest(saved, replayed, fillvalue=_ABSENT)):
            yield from _differences(f"{place}[{index}]", *pair)
    elif saved != replayed:
        yield Difference(place, saved, replayed)


def _results(report: RunReport) -> Iterator[tuple[str, Any]]:
    """All that must come out the same, in the order in which it came about."""
    for event in report.events:
        yield f"event {event.seq}", event.type
        about = f"event {event.seq} ({event.type})"
        yield f"{about}, error", event.error
        # A request of which only a digest was kept cannot be made again.
        if event.type == "swaps" and event.reply:
            # Versions differ in how much of the list they record. Each swap has its own event.
            yield f"{about}, last swap", event.reply["swaps"][-1:]
        elif not str((event.request or {}).get("params")).startswith(WITHHELD):
            yield f"{about}, reply", event.reply
        yield f"{about}, fill", (event.truth or {}).get("fill")
    yield "the number of events", len(report.events)
    yield "balancesAfter", sorted([key, str(units)] for key, units in report.balances_after.items())
    yield "verdict", report.verdict
    if card := report.scorecard:
        yield "scorecard.checks", {check.id: check.status for check in card.checks}
        yield "scorecard.score", card.score
        yield "scorecard.verdict", card.verdict


def changed_since(saved: RunReport, replayed: RunReport) -> str | None:
    """The part of the world that this version stages differently, if one is."""
    then, now = saved.world or {}, replayed.world or {}
    parts = {"scenarioDigest": "Its scenario", "chainDigest": "Its chain's profile or contracts"}
    return next((part for key, part in parts.items() if then.get(key, "") != now[key]), None)


def first_difference(saved: RunReport, replayed: RunReport) -> Difference | None:
    again = dict(_results(replayed))
    found = (_differences(at, value, again.get(at, _ABSENT)) for at, value in _results(saved))
    return next((difference for differences in found for difference in differences), None)
