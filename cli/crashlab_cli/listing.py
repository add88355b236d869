"""`crashlab list`: what there is to run."""

from collections.abc import Sequence
from typing import Any

from crashlab import Scenario
from crashlab_cli.display import new_table, plain, show_table
from crashlab_lab.agents.catalogue import BuiltInAgent
from crashlab_lab.plan.entrants import described
from crashlab_lab.plan.selection import suites_of
from crashlab_lab.plan.trials import why_not

Listing = dict[str, list[dict[str, Any]]]


def _suite(suite: str, scenarios: Sequence[Scenario]) -> dict[str, Any]:
    own = [scenario for scenario in scenarios if scenario.suite == suite]
    reasons = [scenario.skip_reason for scenario in own]
    return {
        "id": suite,
        "scenarios": [scenario.id for scenario in own],
        "skipReason": reasons[0] if all(reasons) else None,
    }


def _agent(agent: BuiltInAgent) -> dict[str, Any]:
    return described(agent).model_dump(exclude={"status"}) | {
        "taskKinds": agent.task_kinds,
        "skipReason": agent.skip_reason(),
    }


def listing(scenarios: Sequence[Scenario], agents: Sequence[BuiltInAgent]) -> Listing:
    scenarios = [each.model_copy(update={"skip_reason": why_not(each)}) for each in scenarios]
    tasks = {task.id: task for scenario in scenarios for task in scenario.tasks}
    return {
        "scenarios": [scenario.model_dump(mode="json") for scenario in scenarios],
        "suites": [_suite(suite, scenarios) for suite in suites_of(scenarios)],
        "tasks": [task.model_dump(mode="json") for task in tasks.values()],
        "agents": [_agent(agent) for agent in agents],
    }


def _show(heads: Sequence[str], rows: Sequence[tuple[str, str, str, str | None]]) -> None:
    table = new_table(*heads)
    for name, kind, text, skip_reason in rows:
        note = plain(f" Skipped: {skip_reason}" if skip_reason else "", "yellow")
        table.add_row(plain(name, "bold"), plain(kind), plain(text) + note)
    show_table(table)


def show_listing(found: Listing) -> None:
    for suite in found["suites"]:
        scenarios = [s for s in found["scenarios"] if s["suite"] == suite["id"]]
        _show(
            [f"Suite {suite['id']}", "Category", "Staged"],
            [(s["id"], s["category"], s["summary"], s["skipReason"]) for s in scenarios],
        )
    tasks = [(task["id"], task["kind"], task["prompt"], None) for task in found["tasks"]]
    _show(["Task", "Kind", "Prompt"], tasks)
    agents = [
        (agent["id"], ", ".join(agent["taskKinds"]), agent["description"], agent["skipReason"])
        for agent in found["agents"]
    ]
    _show(["Agent", "Tasks", "Does"], agents)
