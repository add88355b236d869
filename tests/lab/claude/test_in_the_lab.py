"""`crashlab run` with a Claude agent, against the stand-in for the API."""

import json
import subprocess

import pytest

from tests.lab.claude.stand_in import TRADES, USAGE, calls, fails
from tests.support.paths import ROOT
from tests.support.processes import clean_env, crashlab
from tests.support.programs import require

ON_THIN_POOL = "--scenarios", "swap-thin", "--agents", "claude-haiku"


@pytest.fixture
def lab_run(api, tmp_path):
    def run(*options, status=0, **variables):
        variables = api.variables | {"CRASHLAB_LLM_BUDGET_USD": ""} | variables
        done = crashlab("run", *options, "--out", tmp_path, **variables)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout, json.loads((tmp_path / "results.json").read_text())

    return run


def test_a_failure_cites_the_transcript_and_a_spent_budget_counts_for_nothing(
    api, lab_run, tmp_path
):
    status, message = calls(get_balances={})
    long_turn = status, message | {"usage": USAGE | {"output_tokens": 8_000}}
    api.script += [*TRADES, long_turn]
    printed, results = lab_run(*ON_THIN_POOL, "--repeat", 3, REVERS_LLM_BUDGET_USD="0.0065")
    assert len(api.requests) == 4
    cut_off, failed = sorted(results["runs"], key=lambda run: run["verdict"])

    site = failed["attribution"]
    assert (site["turn"], site["toolUseId"], site["file"]) == (2, "toolu_request_swap", None)
    assert "toolu_request_swap" in printed
    transcript = json.loads((tmp_path / failed["transcript"]).read_text())
    turns = [message["content"] for message in transcript if message["role"] == "assistant"]
    assert turns[site["turn"] - 1][-1]["id"] == site["toolUseId"]

    assert (cut_off["verdict"], cut_off["cause"], cut_off["agentError"]) == ("error", "lab", None)
    assert "budget" in cut_off["summary"]
    assert [skip["reason"] for skip in results["skipped"]] == [cut_off["summary"]]
    (row,) = results["leaderboard"]
    assert (row["runs"], row["failures"], row["labErrors"], row["avgCostUsd"]) == (1, 1, 1, 0.00102)
    assert results["llmCost"] == {"totalUsd": 0.00526, "runs": 2}


def test_an_api_that_keeps_failing_is_given_up_and_fails_nobody(api, lab_run):
    api.script += [fails(401, "authentication_error")] * 5
    printed, results = lab_run(*ON_THIN_POOL, "--repeat", 5, status=2)
    assert len(api.requests) == 3
    (row,) = results["leaderboard"]
    assert (row["runs"], row["failures"], row["labErrors"], row["skipped"]) == (0, 0, 3, 2)
    assert "authentication_error" in printed
    assert api.variables["ANTHROPIC_API_KEY"] not in printed + json.dumps(results)


def test_without_credentials_it_is_skipped_with_the_reason(api, lab_run):
    agents = "--agents", "careful,claude-haiku,claude-sonnet"
    printed, results = lab_run(
        "--suite", "swap", *agents, ANTHROPIC_API_KEY="", CRASHLAB_CLAUDE_SONNET="1"
    )
    _, haiku, sonnet = results["agents"]
    assert (haiku["status"], haiku["kind"], haiku["model"]) == (
        "skipped",
        "llm",
        "claude-haiku-5-5",
    )
    assert (sonnet["status"], sonnet["model"]) == ("skipped", "claude-sonnet-5-5")
    assert "ANTHROPIC_API_KEY" in haiku["skipReason"]
    assert haiku["skipReason"] in printed
    assert {run["agentId"] for run in results["runs"]} == {"careful"}
    assert api.requests == []


def test_no_model_is_paid_unless_it_is_named(api, lab_run):
    printed, _ = lab_run("--scenarios", "baseline", "--min-pass-rate", 0)
    assert "give --agents claude-haiku" in printed
    assert api.requests == []


def test_make_leaves_no_budget_whatever_is_set(api, lab_run):
    show = ["-f", "Makefile", "-f", "-", "budget", "CRASHLAB_LLM_BUDGET_USD=5"]
    budget = subprocess.check_output(
        [require("make"), "--silent", "--no-print-directory", *show],
        input="budget: ; @printenv CRASHLAB_LLM_BUDGET_USD",
        cwd=ROOT,
        env=clean_env(CRASHLAB_LLM_BUDGET_USD="5"),
        text=True,
    )
    _, results = lab_run(
        *("--suite", "swap", "--agents", "careful,claude-haiku"),
        CRASHLAB_LLM_BUDGET_USD=budget.strip(),
        REVERS_LLM_BUDGET_USD="5",
    )
    assert "switched off" in results["agents"][1]["skipReason"]
    assert api.requests == []


def test_a_wrong_setting_is_named():
    done = crashlab("list", REVERS_LLM_BUDGET_USD="$1", CRASHLAB_LLM_BUDGET_USD="")
    assert done.returncode == 2
    assert "REVERS_LLM_BUDGET_USD): Input should be a valid decimal" in done.stderr
