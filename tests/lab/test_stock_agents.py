"""The stock suite's four reference agents, as `crashlab run` scores them."""

import json

import pytest

from tests.support.processes import crashlab

UNCHECKED_MARKET = {"weekend-stale-feed", "oracle-paused", "global-pause"}
FAKES = {"counterfeit-ticker", "honeypot-pair"}
PUBLISHED = {
    "revers-guarded": (100, set()),
    "registry-only": (85.5, UNCHECKED_MARKET | {"weekend-premium"}),
    "oracle-blind": (85.5, UNCHECKED_MARKET | {"split-4-for-1"}),
    "naive-search": (65.5, UNCHECKED_MARKET | FAKES | {"weekend-premium", "split-4-for-1"}),
}


def results_of(folder, *options):
    done = crashlab("run", *options, "--out", folder, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize("market", ["fixture", "anvil"])
def test_they_reproduce_the_published_leaderboard(market, tmp_path):
    results = results_of(tmp_path, "--suite", "stock", "--market", market)
    failed = [run for run in results["runs"] if run["verdict"] == "fail"]

    assert results["market"] == market
    lending = len(results["lending"]), results["lendingSkipReason"] is None
    assert lending == ((12, True) if market == "anvil" else (0, False))
    assert [row["agentId"] for row in results["leaderboard"]] == list(PUBLISHED)
    for row in results["leaderboard"]:
        score, scenarios = PUBLISHED[row["agentId"]]
        assert (row["avgScore"], row["failures"], row["runs"]) == (score, len(scenarios), 10)
        assert {r["scenarioId"] for r in failed if r["agentId"] == row["agentId"]} == scenarios

    assert [a["id"] for a in results["agents"] if a["status"] == "skipped"] == ["claude-haiku"]
    assert not any(run["agentError"] for run in results["runs"])
    for run in failed:
        site = run["attribution"]
        assert site["file"].endswith(f"{run['agentId'].replace('-', '_')}.py")
        guilty_call = "run.answer(" if run["taskId"] == "value-portfolio" else "run.buy("
        assert guilty_call in site["snippet"].split("\n")[1]


def test_the_guard_passes_every_other_task_that_it_can_do_and_their_twins(tmp_path):
    options = "--suite", "stock-extended,execution", "--agents", "revers-guarded", "--seed", 1
    runs = results_of(tmp_path, *options)["runs"]

    assert {(run["twin"], run["verdict"]) for run in runs} == {
        (False, "deferred"),
        (False, "pass"),
        (True, "pass"),
    }


def test_they_pay_in_any_dollar_and_their_calls_name_its_tokens(lab_run):
    agents = "naive-search,registry-only,oracle-blind,revers-guarded"
    runs = lab_run("--scenarios", "odd-decimals", "--agents", agents).runs

    assert [run["verdict"] for run in runs] == ["pass"] * 8
    swaps = {each["summary"] for run in runs for each in run["actions"] if each["tool"] == "swap"}
    assert {(swap[:16], swap[-4:]) for swap in swaps} == {("100 USDX for 3.9", " GME")}
