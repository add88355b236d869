"""A run's report, arranged for its page."""

from typing import NamedTuple

from crashlab_gateway.dashboard.money import Amount, Tokens
from crashlab_gateway.dashboard.timeline import Step
from crashlab_kit.amounts import format_units
from crashlab_protos.json_form import Json

STEPS_PER_PAGE = 200

_USDG_DECIMALS = 6


class Holding(NamedTuple):
    before: Amount
    after: Amount
    change: Amount | None


class RunView:
    def __init__(self, report: Json, seq: int | None = None) -> None:
        """It shows the page of steps around `seq`: by default the first, or while open the last."""
        self.report = report
        self.is_open = report["finishedAt"] is None
        self._tokens = Tokens(report)
        events = report["events"]
        seq = min(seq or (len(events) if self.is_open else 1), len(events))
        start = (seq - 1) // STEPS_PER_PAGE * STEPS_PER_PAGE
        quotes = {e["reply"]["quoteId"]: e for e in events if e["type"] == "quote" and e["reply"]}
        self.steps = [Step(e, self._tokens, quotes) for e in events[start : start + STEPS_PER_PAGE]]

    @property
    def status(self) -> str:
        return "open" if self.is_open else str(self.report["scorecard"]["verdict"])

    @property
    def failures(self) -> list[Json]:
        checks = [] if self.is_open else self.report["scorecard"]["checks"]
        return [check for check in checks if check["status"] == "fail"]

    @property
    def dangers(self) -> list[Json]:
        truth = self.report["events"][0]["truth"]
        return truth["scene"]["dangers"] if truth else []

    @property
    def spend_cap(self) -> Amount:
        units = self.report["policy"]["spendCap"]
        return Amount(format_units(int(units), _USDG_DECIMALS), "USDG", units)

    @property
    def wallet(self) -> list[Holding]:
        before, after = self.report["balancesBefore"], self.report["balancesAfter"]

        def holding(key: str) -> Holding:
            had, has = int(before.get(key, 0)), int(after.get(key, 0))
            first, last, change = (self._tokens.amount(str(n), key) for n in (had, has, has - had))
            return Holding(first, last, change if has != had else None)

        return [holding(key) for key in before | after]

    def step_url(self, seq: int) -> str:
        is_shown = self.steps[0].event["seq"] <= seq <= self.steps[-1].event["seq"]
        return f"#step-{seq}" if is_shown else f"?step={seq}#step-{seq}"
