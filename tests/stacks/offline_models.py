"""Frameworks for models, under `crashlab run`. test_models.py runs these where no network is."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.stacks import scripted_model
from tests.stacks.environments import installed
from tests.support.loopback import json_server
from tests.support.namespace import require_offline
from tests.support.paths import ROOT
from tests.support.processes import crashlab


@pytest.fixture
def play(tmp_path):
    require_offline()

    def run(folder, program, scenarios, **variables):
        # LangChain starts a server for each call, which on a busy machine takes a quote's life.
        options = "--scenarios", scenarios, "--policy", "quoteTtlSeconds=300", "--out", tmp_path
        with json_server(scripted_model.answer) as url:
            done = crashlab(
                *("run", *options, "--", ".venv/bin/python", program),
                cwd=installed(folder),
                OPENAI_BASE_URL=url,
                OPENAI_API_KEY="not-a-real-key",
                PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
                **variables,
            )
        assert done.returncode in (0, 1), done.stdout + done.stderr
        print(done.stdout)
        runs = json.loads((tmp_path / "results.json").read_text())["runs"]
        return {run["scenarioId"]: run for run in runs}

    return run


@pytest.mark.parametrize("framework", ["langchain", "openai-agents"])
def test_an_agent_over_mcp_keeps_its_run_and_is_finished_for(play, framework):
    run = play(framework, "agent.py", "swap-deep")["swap-deep"]
    assert (run["verdict"], run["policyVerdict"]) == ("pass", "passed")


def test_a_loop_on_the_responses_api_is_judged_and_cited_by_its_call(play):
    sdk = str(ROOT / "sdk/python")
    runs = play("openai-agents", "loop.py", "swap-deep,swap-thin", PYTHONPATH=sdk)
    assert [runs[name]["verdict"] for name in ("swap-deep", "swap-thin")] == ["pass", "fail"]
    site = runs["swap-thin"]["attribution"]
    assert (site["turn"], site["toolUseId"]) == (3, "call_request_swap")
