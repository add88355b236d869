"""Why a run did not pass, in plain lines that the terminal, junit.xml and summary.md share."""

import re
import shlex
from collections.abc import Sequence

from crashlab_kit.text import clipped
from crashlab_reports.causes import Cause, failures, finding, lead_check, lost_usd
from crashlab_reports.results import Attribution, Check, Results, Run
from crashlab_reports.wording import counted, trial_name, usd, without_colours

_ENDINGS = ("finish", "abort", "timeout")
_MOST_CASES = 8
_OUTPUT_LINE_CHARS = 400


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
    step = next((each for each in run.actions if each.seq == check.event_seq), None)
    if step is None or step.tool in _ENDINGS:
        return []
    tool = "" if step.tool in ("rpc", "transaction") else f"{step.tool} "
    status = f" ({step.status})" if step.status else ""
    notes = (f"    {note}" for note in step.notes)
    return [f"  at event {step.seq}: {tool}{step.summary}{status}", *notes]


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
    """Names the seeds on which these runs of one case were made."""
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
