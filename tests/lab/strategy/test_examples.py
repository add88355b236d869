"""The example bots pass, and a bot that acts alike gives the same result twice."""

import json
import sys

import pytest

from tests.support.paths import ROOT
from tests.support.processes import crashlab

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("scenarios", "arguments"),
    [
        ("restart,stuck", ("--every", "5m", "--", sys.executable, "scheduled.py", "--once")),
        ("reorg", ("--", "node", "grid.mjs")),
        ("dropped-socket", ("--", "node", "stop-loss.mjs")),
    ],
    ids=["scheduled", "grid", "stop-loss"],
)
def test_an_example_passes_repeats_and_replays(
    lab_run, monkeypatch, tmp_path, scenarios, arguments
):
    monkeypatch.chdir(ROOT / "sdk/examples/strategy")
    ids = ",".join(f"strategy-{name}" for name in scenarios.split(","))
    options = "--rpc", "--chain", "base", "--scenarios", ids, "--duration", "20m", "--seed", 3

    done = lab_run(*options, *arguments, out=tmp_path / "out")

    assert {run["verdict"] for run in done.runs} == {"pass"}, done.text
    assert len({run["runId"] for run in done.runs if run["twin"]}) == 1
    report = done.folder / done.runs[0]["report"]
    first, second = json.loads(report.read_text())["events"][-1]["request"]["twins"]
    assert first["digest"] == second["digest"] and first["fills"]
    assert crashlab("replay", report).returncode == 0
