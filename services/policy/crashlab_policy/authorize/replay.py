"""Stored decisions, judged again under another version. Its counters live only in memory."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

from crashlab_policy import rules, wire
from crashlab_policy.authorize.authorizer import judged
from crashlab_policy.authorize.store import Spent, State, Stored
from crashlab_policy.model import Decision, Policy, canonical
from crashlab_protos.v1 import policy_pb2 as pb


class Replayed(NamedTuple):
    stored: Stored
    decision: Decision | None
    """None where the record lacks what the new version needs, such as the price of a new feed."""


@dataclass
class _Spend:
    amount: int
    at_ms: int
    subject_digest: str


class _Spending:
    """What would have been spent, as time moves forward."""

    def __init__(self, periods_s: Iterable[int]) -> None:
        self._total = 0
        self._within = dict.fromkeys(periods_s, 0)
        self._windows = {period_s: deque[_Spend]() for period_s in self._within}
        self._releases: list[tuple[int, int, _Spend]] = []
        self._now_ms = 0
        self.standing: set[str] = set()

    def add(self, spend: _Spend, released_at_ms: int | None) -> None:
        self.standing.add(spend.subject_digest)
        self._total += spend.amount
        for period_s, window in self._windows.items():
            window.append(spend)
            self._within[period_s] += spend.amount
        if released_at_ms is not None:
            heapq.heappush(self._releases, (released_at_ms, id(spend), spend))

    def _release(self, spend: _Spend) -> None:
        self.standing.discard(spend.subject_digest)
        self._total -= spend.amount
        for period_s in self._within:
            if spend.at_ms > self._now_ms - 1_000 * period_s:
                self._within[period_s] -= spend.amount
        spend.amount = 0

    def at(self, now_ms: int) -> Spent:
        self._now_ms = max(self._now_ms, now_ms)
        for period_s, window in self._windows.items():
            while window and window[0].at_ms <= self._now_ms - 1_000 * period_s:
                self._within[period_s] -= window.popleft().amount
        while self._releases and self._releases[0][0] <= self._now_ms:
            self._release(heapq.heappop(self._releases)[-1])
        return Spent(self._total, dict(self._within))

    @property
    def now_ms(self) -> int:
        """Replicas' clocks differ a little, and this never goes back."""
        return self._now_ms


def _has_prices(policy: Policy, question: pb.CheckTransactionRequest) -> bool:
    conditions = wire.read_conditions(question, "")
    feeds = rules.chain_of(policy, conditions.chain_id).feeds
    read = {canonical(price.token): price.feed for price in question.conditions.prices}
    needed = rules.tokens_to_price(policy, wire.read_effects(question), conditions)
    return all(
        token in read and feeds[token].address in ("", read[token])
        for token in feeds.keys() & set(map(canonical, needed))
    )


def _decide_again(policy: Policy, old: pb.AuthorizeResponse, spent: Spent) -> Decision | None:
    if old.HasField("judged"):
        question = deepcopy(old.judged)
        return judged(policy, question, spent) if _has_prices(policy, question) else None
    [check] = old.checks
    if check.id == "chain" and old.policy_digest != policy.digest:
        return None  # It was never simulated.
    return Decision({check.id: (False, check.detail)}, None, None, None)


def replay(policy: Policy, history: Iterable[Stored]) -> Iterator[Replayed]:
    """What the new version allows counts as spent, so that later decisions feel the change too."""
    spending = _Spending(policy.rolling_caps)
    for stored in history:
        spent, old = spending.at(stored.decided_at_ms), stored.response
        if stored.subject_digest in spending.standing:  # It would have got the earlier answer.
            yield Replayed(stored, Decision({}, None, None, 0))
            continue
        decision = _decide_again(policy, old, spent)
        if not decision.failed if decision else old.allowed:
            amount = decision.spend or 0 if decision else int(old.spend)
            released_at_ms = stored.reported_at_ms if stored.state is State.RELEASED else None
            spending.add(_Spend(amount, spending.now_ms, stored.subject_digest), released_at_ms)
        yield Replayed(stored, decision)
