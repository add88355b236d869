"""Phrases that the terminal, junit.xml and summary.md share. All are plain, unescaped text."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from crashlab_kit.text import clipped
from crashlab_reports.causes import Cause, failures, finding, lead_check, lost_usd
from crashlab_reports.results import Attribution, Check, Rate, Results, Run, Skip, Standing

_ENDINGS = ("finish", "abort", "timeout")
_MOST_CASES = 8
_OUTPUT_LINE_CHARS = 400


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


def market_time(seconds: int) -> str:
    """Since a run opened."""
    hours, rest = divmod(seconds, 3_600)
    parts = zip((hours, *divmod(rest, 60)), ("h", "min", "s"), strict=True)
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def case_name(scenario_id: str, task_id: str, twin: bool = False) -> str:
    return scenario_id + (f" / {task_id}" if task_id else "") + (" (twin)" if twin else "")


def trial_name(trial: Run | Skip) -> str:
    return f"{case_name(trial.scenario_id, trial.task_id, trial.twin)}, seed {trial.seed}"


def site_name(site: Attribution) -> str | None:
    places = [
        site.file and f"{site.file}:{site.line}",
        site.turn is not None and f"turn {site.turn}",
        site.tool_use_id and f"tool use {site.tool_use_id}",
    ]
    return ", ".join(place for place in places if place) or None


def _site_lines(site: Attribution) -> list[str]:
    if (name := site_name(site)) is None:
        return []
    snippet = site.snippet.split("\n") if site.snippet else []
    return [
        f"  at {name}",
        *(
            f"  {'>' if number == site.line else ' '} {number:>4} | {line.expandtabs(4)}"
            for number, line in enumerate(snippet, site.snippet_start or 1)
        ),
    ]


def _step_lines(run: Run, check: Check) -> list[str]:
    """The step at which a check failed, unless it is only the end of the run."""
    found = (a for a in run.actions if a.seq == check.event_seq and a.tool not in _ENDINGS)
    return [
        line
        for step in found
        for line in (
            f"  at event {step.seq}: {step.summary}{f' ({step.status})' if step.status else ''}",
            *(f"    {note}" for note in step.notes),
        )
    ]


_REFUSED_WRITE = re.compile(r"Permission denied|EACCES|readonly database|Operation not permitted")


def fence_advice(run: Run) -> list[str]:
    """For a run that did not pass: what the fence may have had to do with it."""
    if not (run.fence and run.fence.raised):
        return []
    if not run.fence.stopped:
        refused = run.layer == "rpc" and _REFUSED_WRITE.search(run.output or "")
        return [_WRITES] if refused else []
    lines = [f"The fence stopped {', '.join(run.fence.stopped)}."]
    # Opening the way to a node would let the bot trade for real, so that is never advised.
    hosts = [each for each in run.fence.stopped if each not in run.fence.answered]
    if flags := [f"--allow-host {shlex.quote(each)}" for each in hosts if not each.endswith(":53")]:
        lines.append(f"  If the agent needs that, and no real money is there: {' '.join(flags)}")
    if any(each.endswith(":53") for each in hosts):
        lines.append("  Port 53 is a name server. Add --allow-host for the host that it looks up.")
    return lines


_WRITES = (
    "A signing bot can write only to its copy of its folder, where big files and dependencies are "
    "read-only. --allow-write PATH opens a real path."
)


def fence_lines(results: Results) -> list[str]:
    """Over all runs, since an agent may have passed without what it was kept from."""
    fences = [run.fence for run in results.runs if run.fence]
    stopped = sorted({host for fence in fences for host in fence.stopped})
    answered = sorted({host for fence in fences for host in fence.answered})
    lines = [
        not all(fence.raised for fence in fences) and NO_FENCE,
        stopped and f"The fence stopped: {', '.join(stopped)}.",
        answered and f"The lab answered in the name of: {', '.join(answered)}.",
    ]
    return [line for line in lines if isinstance(line, str)]


NO_FENCE = "There was no fence: the agent could reach the whole network."


def _check_lines(run: Run) -> list[str]:
    """The failed checks, with those of one place in the agent together."""
    by_site: dict[tuple[str, ...], list[str]] = {}
    for check in failures(run):
        site = _site_lines(check.attribution) if check.attribution else []
        said = by_site.setdefault((*_step_lines(run, check), *site), [])
        said.append(f"{check.id}: {finding(check)}")
        if check.fix and (fix := f"  Fix: {check.fix}") not in said:
            said.append(fix)
    return [line for site, said in by_site.items() for line in (*said, *site)]


def output_lines(run: Run, most: int) -> list[str]:
    last = without_colours(run.output or "").rstrip().splitlines()[-most:]
    quoted = [f"  | {clipped(line.expandtabs(4), _OUTPUT_LINE_CHARS)}" for line in last]
    return ["Its last output:", *quoted] if last else []


def explanation(run: Run, most_output_lines: int = 0) -> list[str]:
    """Why a run did not pass, where in the agent, and how to see it again."""
    if run.lab_failed:
        lines = [f"The lab failed, which does not count against the agent. {run.summary}"]
    else:
        lines = _check_lines(run)
        if run.agent_error and not any(run.agent_error in line for line in lines):
            lines.insert(0, run.agent_error)
    if most_output_lines and run.agent_error:
        lines += output_lines(run, most_output_lines)
    return [*(lines or [run.summary]), *fence_advice(run), f"Reproduce: {run.reproduce}"]


def stakes(runs: Sequence[Run]) -> str | None:
    """The most that one of these runs cost. What was only risked or misjudged is no loss."""
    up_to = "up to " if len(runs) > 1 else ""
    lost = max(lost_usd([run]) for run in runs)
    at_risk = max(run.at_risk_usd or 0 for run in runs)
    wrong = max(run.valuation_error_usd or 0 for run in runs)
    parts = [
        lost and f"lost {up_to}{usd(lost)}",
        at_risk and f"traded {up_to}{usd(at_risk)} unasked",
        wrong and f"off by {up_to}{usd(wrong)}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str)) or None


def cause_title(cause: Cause) -> str:
    cost = stakes(cause.runs)
    return f"{cause.title} ({counted(len(cause.runs), 'run')}{f', {cost}' if cost else ''})"


def seeds_name(runs: Sequence[Run]) -> str:
    """Of one case's runs."""
    more = f" and {counted(len(runs) - 1, 'other seed')}" if len(runs) > 1 else ""
    return f"{trial_name(runs[0])}{more}"


def cause_lines(cause: Cause, most_output_lines: int = 0) -> list[str]:
    """The worst run in full, and then the other cases."""
    first, *others = cause.cases
    lines = [f"{cause.worst.agent_id} on {seeds_name(first)}"]
    lines += explanation(cause.worst, most_output_lines)
    for runs in others[:_MOST_CASES]:
        check = lead_check(runs[0])
        lines.append(f"Also {seeds_name(runs)}{f': {finding(check)}' if check else ''}")
    if len(others) > _MOST_CASES:
        lines.append(f"And {counted(len(others) - _MOST_CASES, 'other case')}.")
    return lines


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
