"""A run's events as steps that a person can follow, with stretches of polling folded."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

from crashlab_protos.json_form import Json
from crashlab_reports.story import notes
from crashlab_reports.story.happening import Happening
from crashlab_reports.story.money import Amount, Tokens, Words
from crashlab_reports.story.narrator import line
from crashlab_reports.story.notes import Note
from crashlab_reports.wording import counted, market_time, usd

_TONES = {
    **dict.fromkeys(("executed", "mined"), "pass"),
    **dict.fromkeys(("refused", "reverted", "not mined"), "fail"),
    "pending": "mixed",
}
_FEWEST_FOLDED = 3
_MICRO = 10**6
_NO_CAP_USD = 10**15


class Story:
    def __init__(self, report: Json) -> None:
        self.report = report
        self.tokens = Tokens(report)
        self.events = [Happening(event, self.tokens) for event in report["events"]]
        self.context = self.events[0].reply
        self.is_strategy = (self.context.get("task") or {}).get("kind") == "strategy"
        self.quotes = {e.reply["quoteId"]: e for e in self.events if e.type == "quote" and e.reply}
        sent = (event for event in reversed(self.events) if event.reply.get("hash"))
        self.sent_at = {event.reply["hash"]: event.seq for event in sent}
        times = (event.reply.get("elapsedS", 0) for event in self.events)
        self.elapsed_s = dict(enumerate(accumulate(times, max), 1))
        """The market's time after each event, by its seq. Only a strategy's wait moves it."""
        self.new_faults: dict[int, list[str]] = {}
        """By the event in which each first shows."""
        firsts = {f: e.seq for e in reversed(self.events) for f in e.truth.get("faults") or ()}
        for fault, seq in firsts.items():
            self.new_faults.setdefault(seq, []).append(fault)

    @property
    def spend_cap_usd(self) -> float | None:
        """None where only the wallet limits a strategy."""
        cap_usd = int(self.report["policy"]["spendCap"]) / _MICRO
        return cap_usd if cap_usd < _NO_CAP_USD else None

    def steps(self, *, folded: bool = True) -> list["Step"]:
        if not folded:
            return [Step(self, [event]) for event in self.events]
        checks = (self.report.get("scorecard") or {}).get("checks", ())
        telling = {check.get("eventSeq") for check in checks} | self.new_faults.keys()
        if self.is_strategy:
            first_errors = {e.error["code"]: e.seq for e in reversed(self.events) if e.error}
            telling.update(first_errors.values())

        def stretch(event: Happening) -> Hashable:
            return event.seq if event.seq in telling else self._likeness(event)

        steps = []
        for _, group in groupby(self.events, stretch):
            events = list(group)
            parts = [events] if len(events) >= _FEWEST_FOLDED else [[each] for each in events]
            steps += [Step(self, part) for part in parts]
        return steps

    def _likeness(self, event: Happening) -> Hashable:
        """A strategy polls all day. Any other agent's reads fold only where they repeat."""
        acts = "status" in event.reply or event.type in ("start", "finish", "abort", "timeout")
        if acts or event.type == "transaction" or any(notes.blows(event, self.sent_at)):
            return event.seq
        if self.is_strategy:
            return "quiet"
        return json.dumps([event.type, event.request, event.reply, event.error])


class Check(NamedTuple):
    """One of the policy's."""

    label: str
    passed: bool
    why_not: Words


@dataclass
class Step:
    story: Story
    events: Sequence[Happening]
    """One, or a stretch in which the agent only looked and waited."""

    @property
    def event(self) -> Happening:
        return self.events[0]

    @property
    def is_fold(self) -> bool:
        return len(self.events) > 1

    @property
    def name(self) -> str:
        return "polls" if self.is_fold and self.story.is_strategy else self.event.type

    @property
    def status(self) -> str | None:
        if not (mined := self.event.truth.get("mined")):
            return notes.status_of(self.event)
        sent = self.story.events[self.story.sent_at[mined] - 1]
        return "reverted" if sent.order and not self.event.truth.get("fill") else "mined"

    @property
    def status_tone(self) -> str:
        return _TONES.get(self.status or "", "idle")

    @property
    def tone(self) -> str:
        event = self.event
        failed = event.error or event.reply.get("error") or event.type == "abort"
        return "fail" if failed and self.name != "polls" else self.status_tone

    @cached_property
    def words(self) -> Words:
        if self.name == "polls":
            return _polling(self.events)
        return [*line(self.event), *([f" ({len(self.events):,} times)"] if self.is_fold else [])]

    @cached_property
    def notes(self) -> list[Note]:
        if self.name == "polls":
            return list(_polled(self.events))
        event = self.event
        faults = self.story.new_faults.get(event.seq, ())
        return [
            *(Note([f"A fault begins: {name}."], is_bad=True) for name in faults),
            *notes.identity(event),
            *notes.answer(event),
            *notes.blows(event, self.story.sent_at),
            *notes.effects_of(event),
        ]

    @property
    def checks(self) -> list[Check]:
        checks = [] if self.event.type == "retry" else self.event.reply.get("checks") or ()
        return [
            Check(each["label"], each["passed"], [] if each["passed"] else self._why_not(each))
            for each in checks
            if not each.get("notApplicable")
        ]

    @cached_property
    def outputs(self) -> dict[str, Amount]:
        """Those that are known of a swap's mid output, quote, floor and fill."""
        event, order = self.event, self.event.order
        if quote := self.story.quotes.get(event.request.get("quoteId", "")):
            token, fill = quote.request["tokenOut"], event.reply.get("amountOut")
            found = {"mid": quote.reply["midAmountOut"], "quote": quote.reply["amountOut"]}
            found |= {"floor": event.reply.get("minAmountOut"), "fill": fill}
        elif order and event.type == "transaction" and not event.wraps:
            token, fill = order["tokenOut"], (event.truth.get("fill") or {}).get("amountOut")
            would_get = (event.truth.get("refusedEffects") or {}).get("received") or [{}]
            quoted = event.truth["attempt"].get("quotedAmountOut") or would_get[0].get("amount")
            found = {"quote": quoted}
            found |= {"floor": order.get("minAmountOut"), "fill": fill}
        else:
            return {}
        return {name: event.tokens.amount(units, token) for name, units in found.items() if units}

    def _why_not(self, check: Json) -> Words:
        """The policy's own words give base units, which suit a program."""
        event, outputs = self.event, self.outputs
        match check["id"]:
            case "spend-cap" if (cap_usd := self.story.spend_cap_usd) is not None:
                return [f"It does not fit the spend cap of {usd(cap_usd)}."]
            case "balance" if event.type == "swap":
                needed = event.amount(event.request["amountIn"], "tokenIn")
                return ["The wallet does not hold ", needed, "."]
            case "min-output" if event.type == "swap" and {"quote", "floor"} <= outputs.keys():
                return [
                    "The quote gives ",
                    outputs["quote"],
                    "; the floor is ",
                    outputs["floor"],
                    ".",
                ]
            case "min-output" if "floor" in outputs and event.type == "transaction":
                limit = self.story.report["policy"]["maxSlippageBps"]
                too_low = f", is more than {limit:,} bps under what it would get."
                return ["Its own floor, ", outputs["floor"], too_low]
        return [check["detail"]]


def _polling(events: Sequence[Happening]) -> Words:
    waits = [event for event in events if event.type == "wait" and event.reply]
    reads = counted(sum(event.type != "wait" for event in events), "read")
    until = f", until {market_time(waits[-1].reply['elapsedS'])}" if waits else ""
    return [f"{reads} and {counted(len(waits), 'wait')}{until}" if waits else reads]


def _polled(events: Sequence[Happening]) -> Iterator[Note]:
    reads = [event for event in events if event.type != "wait"]
    if prices := [event for event in reads if "price" in event.truth.get("clues", ())]:
        yield Note(["Its last look at the price: ", *line(prices[-1])])
    errors = Counter(event.error["code"] for event in reads if event.error)
    for code, count in errors.items():
        yield Note([f"{counted(count, 'read')} got {code}."], is_bad=True)
