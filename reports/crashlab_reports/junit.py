"""junit.xml: a test suite for each agent, and a test case for each run."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crashlab_kit.text import printable
from crashlab_reports.explanation import explanation
from crashlab_reports.results import Results, Run, Skip
from crashlab_reports.wording import trial_name, without_colours


def _child(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    """XML has no way to write most control characters, so they are spelt out."""
    element = SubElement(parent, tag, {key: printable(value) for key, value in attributes.items()})
    element.text = text and printable(text.expandtabs(4))
    return element


def _seconds(runs: Sequence[Run]) -> str:
    return f"{sum(run.duration_ms for run in runs) / 1_000:.3f}"


def _totals(runs: Sequence[Run], skipped: Sequence[Skip]) -> dict[str, str]:
    return {
        "tests": str(len(runs) + len(skipped)),
        "failures": str(sum(run.verdict == "fail" for run in runs)),
        "errors": str(sum(run.verdict == "error" for run in runs)),
        "skipped": str(len(skipped)),
        "time": _seconds(runs),
    }


def _add_run(suite: Element, run: Run) -> None:
    case = _child(
        suite, "testcase", classname=run.agent_id, name=trial_name(run), time=_seconds([run])
    )
    if (site := run.attribution) and site.file:
        case.attrib |= {"file": printable(site.file), "line": str(site.line)}
    if not run.passed:
        lines = explanation(run)
        tag = "error" if run.verdict == "error" else "failure"
        kind = run.cause or ",".join(check.id for check in run.failed_checks)
        _child(case, tag, "\n".join(lines), message=lines[0], type=kind)
    if run.output:
        _child(case, "system-out", without_colours(run.output))


def junit_xml(results: Results) -> str:
    root = Element("testsuites", _totals(results.runs, results.skipped), name="crashlab")
    for agent in results.agents:
        runs = [run for run in results.runs if run.agent_id == agent.id]
        skipped = [skip for skip in results.skipped if skip.agent_id == agent.id]
        suite = _child(root, "testsuite", name=agent.id, **_totals(runs, skipped))
        for run in runs:
            _add_run(suite, run)
        for skip in skipped:
            case = _child(suite, "testcase", classname=agent.id, name=trial_name(skip))
            _child(case, "skipped", message=skip.reason)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'
