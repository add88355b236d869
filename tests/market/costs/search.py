"""Playing drawn runs, and holding each call to the cost of an ordinary one of its kind."""

import gc
import statistics
from collections import defaultdict
from random import Random
from typing import NamedTuple

from tests.market.costs.calls import PLAYS

MAX_TIMES = 20
_ORDINARY_RUNS = 3


class Finding(NamedTuple):
    times: float
    """Its CPU, over that of as many ordinary calls as its job is long."""
    kind: str
    play: str
    seed: int
    cpu_ms: float
    ordinary_ms: float
    held_ms: float


def _played(meter, play, seed, *, ordinary=False):
    """What each call cost, and whether the run opened."""
    gc.collect()
    meter.costs = []
    opened = play(meter, Random(f"{play.__name__}:{seed}"), seed, ordinary)
    return meter.costs, opened


def ordinary_costs_ms(meter, plays=PLAYS):
    """Means, since anvil's CPU time is known only to the tick."""
    by_kind = defaultdict(list)
    for play in plays:
        _played(meter, play, 10**6, ordinary=True)  # This one starts anvil and deploys.
        for seed in range(10**6 + 1, 10**6 + 1 + _ORDINARY_RUNS):
            costs, opened = _played(meter, play, seed, ordinary=True)
            assert opened, play.__name__
            for cost in costs:
                by_kind[cost.kind].append(cost.cpu_ms)
    return {kind: statistics.mean(costs_ms) for kind, costs_ms in by_kind.items()}


def search(meter, seeds, plays=PLAYS):
    """A finding for every call, costliest first, and the share of runs that the lab would open."""
    usual_ms, findings, opened_runs = ordinary_costs_ms(meter, plays), [], 0
    for seed in seeds:
        for play in plays:
            costs, opened = _played(meter, play, seed)
            opened_runs += opened
            for kind, job, cpu_ms, held_ms, _ in costs:
                times = cpu_ms / job / usual_ms[kind]
                figures = cpu_ms, usual_ms[kind], held_ms
                findings.append(Finding(times, kind, play.__name__, seed, *figures))
    return sorted(findings, reverse=True), opened_runs / len(seeds) / len(plays)
