"""One hunt, from its grounds to its findings."""

from collections.abc import Sequence
from itertools import islice

from crashlab_host.hunting import Ground
from crashlab_lab.hunt.limits import limits
from crashlab_lab.hunt.search import Search
from crashlab_lab.hunt.shrinking import Finding
from crashlab_lab.hunt.trying import Cause, Tried, Trier
from crashlab_reports.results import Limit

_AT_ONCE = 4
"""Cases are drawn in batches of one size, so that a seed gives the same hunt with any --jobs."""
_BEFORE_LIMITS = 0.7
"""The share of the budget that searching may take before the limits are measured."""


class Hunter:
    """It keeps what it has when `hunt` raises, as that does at Ctrl-C and at the budget's end."""

    def __init__(self, trier: Trier, grounds: Sequence[Ground], seed: int) -> None:
        self.calm: list[Tried] = []
        self.findings: dict[Cause, Finding] = {}
        self.limits: list[Limit] = []
        self.cases = 0
        self._trier = trier
        self._search = Search(grounds, seed)
        self._cases = self._search.cases()

    def hunt(self) -> None:
        self.calm = self._trier.all(self._search.calm_cases())
        self._learn(self.calm)
        self._search_until(_BEFORE_LIMITS)
        trading = [each.case.ground for each in self.calm if each.ordered and not each.cause]
        for limit in limits(self._trier, trading):
            self.limits.append(limit)
        self._search_until(1)
        if self._trier.stopped_by:
            raise self._trier.stopped_by

    def _search_until(self, share: float) -> None:
        while self._trier.budget.used < share and (cases := list(islice(self._cases, _AT_ONCE))):
            self._learn(self._trier.all(cases))

    def _learn(self, batch: Sequence[Tried]) -> None:
        self.cases += len(batch)
        fresh = []
        for tried in batch:
            self._search.learn(tried)
            if tried.cause and tried.cause not in self.findings:
                fresh.append(self.findings.setdefault(tried.cause, Finding(tried)))
            elif tried.cause:
                self._search.avoid(tried.case)
        for finding in fresh:
            finding.confirm(self._trier)
            finding.shrink(self._trier)
            self._search.avoid(finding.smallest.case)
