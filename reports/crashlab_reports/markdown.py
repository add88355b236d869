"""summary.md: the results for a CI job's page or a pull request."""

import re
from collections.abc import Iterable, Sequence

from crashlab_kit.text import one_line
from crashlab_reports import explanation, wording
from crashlab_reports.causes import Cause
from crashlab_reports.results import Results
from crashlab_reports.ruling import Opening, word_for

_MOST_CAUSES = 50
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$@!]|:(?=\S)|(?<=www)\.")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(_escaped, cells))} |" for cells in lines)


def _verbatim(lines: Iterable[str]) -> str:
    text = "\n".join(map(one_line, lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _cases(results: Results) -> str:
    rows = (
        [
            case.agent_id,
            wording.case_name(case.scenario_id, case.task_id),
            side,
            *wording.rate_cells(rate),
        ]
        for case in results.rates
        for side, rate in (("hazard", case.hazard), ("twin", case.twin))
        if rate
    )
    table = _table(["Agent", "Case", *wording.LEADERBOARD_HEADS[4:]], rows)
    return f"<details><summary>Every case</summary>\n\n{table}\n\n</details>"


def _causes(causes: Sequence[Cause], heading: str) -> list[str]:
    blocks = []
    for cause in causes[:_MOST_CAUSES]:
        blocks.append(f"{heading} {_escaped(explanation.cause_title(cause))}")
        blocks.append(_verbatim(explanation.cause_lines(cause)))
    if len(causes) > _MOST_CAUSES:
        blocks.append(f"The other {len(causes) - _MOST_CAUSES} causes are in report.html.")
    return blocks


def summary_markdown(results: Results) -> str:
    opening = Opening(results)
    standings = (row for each in results.leaderboard for row in wording.leaderboard_rows(each))
    blocks = [f"## Crashlab: {_escaped(opening.headline)}"]
    blocks += [f"> {_escaped(text)}" for text, _ in opening.lab_faults]
    blocks += [f"**{word_for(reason)}:** {_escaped(reason.text)}" for reason in opening.reasons]
    blocks += [_escaped(line) for line in (opening.loss, opening.tested) if line]
    blocks += _causes(opening.causes, "###")
    blocks.append(f"### {wording.totals(results)}")
    blocks += [_table(wording.LEADERBOARD_HEADS, standings), wording.LEADERBOARD_KEY]
    if wording.ran_unlike_cases(results):
        blocks.append(wording.UNLIKE_CASES)
    blocks += map(_escaped, explanation.fence_lines(results))
    blocks += [*map(_escaped, wording.skip_lines(results)), _cases(results)]
    blocks += _causes(opening.other_causes, "####")
    return "\n\n".join(blocks) + "\n"
