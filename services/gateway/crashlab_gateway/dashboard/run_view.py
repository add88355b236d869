"""A run's report, arranged for its page."""

import json
from typing import NamedTuple

from crashlab_protos.json_form import Json
from crashlab_reports.causes import failures
from crashlab_reports.results import Check
from crashlab_reports.story.chart import chart_of
from crashlab_reports.story.money import Amount
from crashlab_reports.story.run import outline
from crashlab_reports.story.steps import Step, Story

STEPS_PER_PAGE = 200

_MARGIN_PERCENT = 14


class Holding(NamedTuple):
    before: Amount
    after: Amount
    change: Amount | None


class Level(NamedTuple):
    amount: Amount
    x_percent: float


def levels(step: Step) -> dict[str, Level]:
    """The outputs of a swap that had a quote and a floor, placed along a line."""
    if not {"quote", "floor"} <= step.outputs.keys():
        return {}
    units = {name: int(amount.units) for name, amount in step.outputs.items()}
    low, high = min(units.values()), max(units.values())

    def x_percent(name: str) -> float:
        share = (units[name] - low) / (high - low) if high > low else 0.5
        return round(_MARGIN_PERCENT + share * (100 - 2 * _MARGIN_PERCENT), 2)

    return {name: Level(amount, x_percent(name)) for name, amount in step.outputs.items()}


class RunView:
    def __init__(self, report: Json, seq: int | None = None, *, unfolded: bool = False) -> None:
        """It shows the page of steps that holds `seq`.

        By default it shows the latest, also once the run has ended, so that a page which follows
        a run does not jump then.
        """
        self.report = report
        self.is_open = report["finishedAt"] is None
        self.is_unfolded = unfolded
        self.story = Story(report)
        self.ended = None if self.is_open else outline(self.story)
        self.chart = chart_of(self.story)
        steps = self.story.steps(folded=not unfolded)
        start = max(0, len(steps) - STEPS_PER_PAGE)
        if seq and (place := sum(step.event.seq <= seq for step in steps) - 1) < start:
            # Pages are counted from the end, so that the default one is among them.
            start += (place - start) // STEPS_PER_PAGE * STEPS_PER_PAGE
        self.steps = steps[max(0, start) : start + STEPS_PER_PAGE]
        self.first_seq, self.last_seq = self.steps[0].event.seq, self.steps[-1].events[-1].seq

    levels = staticmethod(levels)

    @property
    def status(self) -> str:
        return self.ended.verdict if self.ended else "open"

    def failures_at(self, step: Step) -> list[Check]:
        checks = failures(self.ended) if self.ended else []
        return [check for check in checks if check.event_seq == step.event.seq]

    @staticmethod
    def record(step: Step) -> str:
        parts = {key: getattr(step.event, key) for key in ("request", "reply", "error")}
        return json.dumps({k: v for k, v in parts.items() if v}, indent=2, ensure_ascii=False)

    @property
    def wallet(self) -> list[Holding]:
        before, after = self.report["balancesBefore"], self.report["balancesAfter"]

        def holding(key: str) -> Holding:
            had, has = int(before.get(key, 0)), int(after.get(key, 0))
            first, last, change = (
                self.story.tokens.amount(str(units), key) for units in (had, has, has - had)
            )
            return Holding(first, last, change if has != had else None)

        return [holding(key) for key in before | after]

    def step_url(self, seq: int) -> str:
        if self.first_seq <= seq <= self.last_seq:
            return f"#step-{seq}"
        return f"?step={seq}{'&unfolded=1' * self.is_unfolded}#step-{seq}"
