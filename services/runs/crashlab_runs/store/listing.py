"""An account's runs as lists show them. No query's cost grows with the number of runs."""

from typing import Any

from crashlab_protos.v1.events_pb2 import Report

OWN_POLICIES = "own"
"""The board of runs that kept the limits of a built-in scenario."""


def ending_columns(report: Report) -> dict[str, Any]:
    """What a list may know of a run only once it has ended."""
    choice = report.world.choice
    # A user's file can borrow a built-in scenario's id and set other limits.
    own_policy = not (report.custom_policy or choice.HasField("scenario_toml"))
    return {
        "scenario": report.scenario,
        "task": report.task,
        "twin": choice.twin,
        "board": OWN_POLICIES if own_policy else report.policy.version,
        "verdict": report.verdict,
        "grade": report.scorecard.verdict,
        "score": report.scorecard.score,
        "cause": report.scorecard.cause,
    }
