"""Figures, names and tables as every output writes them. All are plain, unescaped text."""

import math
import re
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction

from crashlab_reports.results import Rate, Results, Run, Skip, Standing


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(rate: float | Fraction, *, up: bool = False) -> str:
    """To a tenth. A pass rate is rounded down and a bound on failures up, so neither flatters."""
    tenths = round(float(rate) * 1_000, 6)
    return f"{(math.ceil(tenths) if up else math.floor(tenths)) / 10:g}%"


def usd(dollars: float) -> str:
    """To the cent, unless that would make nothing of it."""
    size = abs(dollars)
    figure = f"{size:,.2f}" if size >= 0.01 or not size else f"{Decimal(f'{size:.2g}'):f}"
    return f"{'−' if dollars < 0 else ''}${figure}"


_COLOUR_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


def without_colours(output: str) -> str:
    return _COLOUR_CODES.sub("", output)


_HEX = re.compile(r"\b(0x[0-9a-fA-F]{4})(?:[0-9a-fA-F]{32}|[0-9a-fA-F]{56})([0-9a-fA-F]{4})\b")
_LONG_FRACTION = re.compile(r"(?<=[0-9]\.)(0*[1-9][0-9]{6})[0-9]+")


def shortened(text: str) -> str:
    """With its addresses and hashes cut to their ends."""
    return _HEX.sub(r"\1…\2", text)


def with_fewer_digits(text: str) -> str:
    return _LONG_FRACTION.sub(r"\1", text)


def date_of(unix_s: int) -> str:
    at = datetime.fromtimestamp(unix_s, UTC)
    return f"{at:%a} {at.day} {at:%b %Y, %H:%M} UTC"


def market_time(seconds: int) -> str:
    """Since a run opened."""
    hours, rest = divmod(seconds, 3_600)
    parts = zip((hours, *divmod(rest, 60)), ("h", "min", "s"), strict=True)
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def case_name(scenario_id: str, task_id: str, twin: bool = False) -> str:
    return scenario_id + (f" / {task_id}" if task_id else "") + (" (twin)" if twin else "")


def trial_name(trial: Run | Skip) -> str:
    return f"{case_name(trial.scenario_id, trial.task_id, trial.twin)}, seed {trial.seed}"


def skip_lines(results: Results) -> list[str]:
    lines = []
    for reason, count in Counter(skip.reason for skip in results.skipped).items():
        agents = dict.fromkeys(s.agent_id for s in results.skipped if s.reason == reason)
        lines.append(f"Skipped {counted(count, 'run')} of {', '.join(agents)}: {reason}")
    return lines


def totals(results: Results) -> str:
    verdicts = Counter("pass" if run.passed else run.verdict for run in results.runs)
    return (
        f"{counted(len(results.runs) + len(results.skipped), 'run')}: {verdicts['pass']:,} passed, "
        f"{verdicts['fail']:,} failed, {counted(verdicts['error'], 'error')}, "
        f"{len(results.skipped):,} skipped"
    )


LEADERBOARD_HEADS = (
    "Agent",
    "Score",
    "Fails",
    "Errors",
    "Side",
    "Passed",
    "Rate",
    "pass^k",
    "Bound",
)
LEADERBOARD_KEY = (
    "pass^k: the chance of passing a case on all k seeds. "
    "Bound: with 95% confidence, the failure rate is at most this."
)


UNLIKE_CASES = "The agents ran different cases. Compare them case by case."


def ran_unlike_cases(results: Results) -> bool:
    cases = {(case.scenario_id, case.task_id) for case in results.rates}
    return len(results.rates) < len(cases) * len(results.leaderboard)


def rate_cells(rate: Rate) -> list[str]:
    return [
        f"{rate.passes}/{rate.runs}",
        percent(rate.pass_rate),
        f"{percent(rate.pass_k)} k={rate.k}",
        percent(rate.failure_bound, up=True),
    ]


def score(standing: Standing) -> str:
    return "–" if standing.avg_score is None else f"{standing.avg_score:g}"


def leaderboard_rows(standing: Standing) -> list[list[str]]:
    """One row for the scenarios as written, and one for their twins."""
    counts = score(standing), str(standing.failures), str(standing.errors)
    sides = {"hazard": standing.hazard, "twin": standing.twin}
    rates = [[side, *rate_cells(rate)] for side, rate in sides.items() if rate] or [[""] * 5]
    return [[standing.agent_id, *counts, *rates[0]], *([""] * 4 + cells for cells in rates[1:])]
