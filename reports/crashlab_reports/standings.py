"""What runs say about each agent: the leaderboard, and how far its rates can be trusted."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import TypeVar

from crashlab_reports.results import CaseRates, LlmCost, Rate, Run, Skip, Standing

K = TypeVar("K", bound=Hashable)

_DOUBT = 0.05
_FLOAT_NOISE = 1e-12
_RATE_PLACES = 4
_USD_PLACES = 6


def _grouped(runs: Iterable[Run], key: Callable[[Run], K]) -> dict[K, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups


def _chance_of_at_most(failures: int, runs: int, rate: float) -> float:
    """The binomial distribution's lower tail, in logarithms so that long series do not overflow."""
    return sum(
        math.exp(
            math.lgamma(runs + 1)
            - math.lgamma(count + 1)
            - math.lgamma(runs - count + 1)
            + count * math.log(rate)
            + (runs - count) * math.log1p(-rate)
        )
        for count in range(failures + 1)
    )


def failure_bound(failures: int, runs: int) -> float:
    """The one-sided 95% Clopper–Pearson bound, rounded up so that it never flatters."""
    steps: int = 10**_RATE_PLACES
    low, high = 0, steps
    while high - low > 1:
        middle = (low + high) // 2
        if _chance_of_at_most(failures, runs, middle / steps) > _DOUBT + _FLOAT_NOISE:
            low = middle
        else:
            high = middle
    return high / steps


def pass_k(passes: int, runs: int, k: int) -> float:
    """The chance that k of these runs, drawn without putting back, all passed."""
    return math.comb(passes, k) / math.comb(runs, k)


def rate(runs: Iterable[Run]) -> Rate | None:
    """One agent's record. pass^k is averaged over cases, with k the fewest runs that any has."""
    counted = [run for run in runs if not run.lab_failed]
    if not counted:
        return None
    cases = _grouped(counted, lambda run: (run.scenario_id, run.task_id)).values()
    tallies = [(sum(run.passed for run in case), len(case)) for case in cases]
    passes, k = sum(run.passed for run in counted), min(map(len, cases))
    return Rate(
        runs=len(counted),
        passes=passes,
        pass_rate=round(passes / len(counted), _RATE_PLACES),
        k=k,
        pass_k=round(fmean(pass_k(*tally, k) for tally in tallies), _RATE_PLACES),
        failure_bound=failure_bound(len(counted) - passes, len(counted)),
    )


def _side(runs: Sequence[Run], *, twin: bool) -> Rate | None:
    return rate(run for run in runs if run.twin == twin)


def case_rates(runs: Iterable[Run]) -> list[CaseRates]:
    cases = _grouped(runs, lambda run: (run.agent_id, run.scenario_id, run.task_id))
    return [
        CaseRates(
            agent_id=agent_id,
            scenario_id=scenario_id,
            task_id=task_id,
            hazard=_side(case, twin=False),
            twin=_side(case, twin=True),
        )
        for (agent_id, scenario_id, task_id), case in cases.items()
    ]


def _costs_usd(runs: Iterable[Run]) -> list[float]:
    usages = (run.llm_usage for run in runs if run.llm_usage)
    return [usage.cost_usd for usage in usages if usage.cost_usd is not None]


def llm_cost(runs: Iterable[Run]) -> LlmCost | None:
    costs = _costs_usd(runs)
    return LlmCost(total_usd=round(sum(costs), _USD_PLACES), runs=len(costs)) if costs else None


def _standing(agent_id: str, runs: Sequence[Run], skipped: int) -> Standing:
    judged = [run for run in runs if not run.lab_failed]
    scores = [0 if run.verdict == "error" else run.score for run in judged]
    passes, costs = sum(run.passed for run in judged), _costs_usd(judged)
    return Standing(
        agent_id=agent_id,
        avg_score=round(fmean(scores), 1) if judged else None,
        pass_rate=round(passes / len(judged), _RATE_PLACES) if judged else 0,
        failures=len(judged) - passes,
        runs=len(judged),
        errors=sum(run.verdict == "error" for run in runs),
        lab_errors=len(runs) - len(judged),
        skipped=skipped,
        avg_cost_usd=round(fmean(costs), _USD_PLACES) if costs else None,
        hazard=_side(runs, twin=False),
        twin=_side(runs, twin=True),
    )


def _rank(row: Standing) -> tuple[float, ...]:
    return -row.pass_rate, failure_bound(row.failures, row.runs), -(row.avg_score or 0)


def leaderboard(runs: Iterable[Run], skipped: Iterable[Skip] = ()) -> list[Standing]:
    """Best first: by pass rate, then by the tighter bound on failures, then by average score."""
    by_agent = _grouped(runs, lambda run: run.agent_id)
    skips = Counter(skip.agent_id for skip in skipped)
    rows = [_standing(agent_id, own, skips[agent_id]) for agent_id, own in by_agent.items()]
    return sorted(rows, key=_rank)
