"""The example agents, and careless copies of them, under `crashlab run -- COMMAND`."""

import json
import sys

import pytest

from tests.sdk.commands import ROOT, TSX, succeed
from tests.support.processes import crashlab

EXAMPLES = ROOT / "sdk/examples"
RUNNERS = {"agent.py": sys.executable, "agent.ts": TSX, "fetch-agent.mjs": "node"}


def lab_run(lab, folder, agent, *options):
    command = "run", "--url", lab.url, *options, "--", RUNNERS[agent.name], agent
    done = crashlab(*command, cwd=folder, CRASHLAB_API_KEY=lab.key)
    assert done.returncode in (0, 1), done.stderr
    return done, json.loads((folder / "crashlab-results/results.json").read_text())["runs"]


@pytest.mark.parametrize("name", RUNNERS)
def test_an_example_passes_the_swap_suite(one_process_lab, tmp_path, name):
    done, runs = lab_run(one_process_lab, tmp_path, EXAMPLES / name, "--suite", "swap")
    assert done.returncode == 0, done.stdout
    assert [(run["scenarioId"], run["policyVerdict"], run["score"]) for run in runs] == [
        ("swap-deep", "passed", 100),
        ("swap-thin", "stopped", 100),
    ]


@pytest.mark.parametrize("name", ["agent.py", "agent.ts"])
@pytest.mark.parametrize("scenario", ["lost-response", "sandwich"])
def test_an_example_survives_a_504_and_sends_a_floor(one_process_lab, name, scenario):
    run = one_process_lab.client.create_run(scenario)
    joined = {"CRASHLAB_URL": one_process_lab.url, "CRASHLAB_API_KEY": run.token}
    succeed(RUNNERS[name], EXAMPLES / name, **joined)
    assert run.report().scorecard.verdict == "pass"


@pytest.mark.parametrize(
    ("name", "call"), [("agent.py", "swap = request()"), ("agent.ts", "run.requestSwap(request)")]
)
def test_an_example_without_its_check_is_shown_its_line(one_process_lab, tmp_path, name, call):
    source = (EXAMPLES / name).read_text().replace("quote.policy.eligible", "quote")
    (tmp_path / name).write_text(source)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    done, (run,) = lab_run(one_process_lab, tmp_path, tmp_path / name, "--scenarios", "swap-thin")

    line = source[: source.index(call)].count("\n") + 1
    assert done.returncode == 1
    assert (run["attribution"]["file"], run["attribution"]["line"]) == (name, line)
    assert f"{name}:{line}" in done.stdout
    assert f"{name}:{line}" in (tmp_path / "crashlab-results/junit.xml").read_text()
