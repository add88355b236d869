import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crashlab_reports.results import LlmUsage, Results, Run, Skip, json_schema
from crashlab_reports.standings import case_rates, failure_bound, leaderboard, llm_cost, rate
from tests.support.paths import ROOT

SCHEMA = ROOT / "docs/results.schema.json"


def run(verdict, agent="a", scenario="s", **fields):
    fields.setdefault("score", 100 if verdict in ("pass", "deferred") else 0)
    return Run(agent_id=agent, scenario_id=scenario, verdict=verdict, **fields)


def test_the_published_schema_is_current():
    hint = "Run: python -m crashlab_reports.results > docs/results.schema.json"
    assert json.loads(SCHEMA.read_text()) == json_schema(), hint


def test_reading_tolerates_missing_null_and_unknown_keys():
    entry = {"agentId": "a", "scenarioId": "s", "verdict": "deferred", "checks": None, "new": 1}
    results = Results.model_validate_json(json.dumps({"runs": [entry], "lending": None}))
    assert (results.runs[0].passed, results.runs[0].checks, results.lending) == (True, [], [])


@pytest.mark.parametrize(
    ("failures", "runs", "bound"),
    [
        (0, 1, 0.95),
        (0, 5, 0.4508),
        (0, 58, 0.0504),
        (0, 59, 0.0496),
        (1, 10, 0.3942),
        (3, 3, 1),
        (0, 0, 1),
    ],
)
def test_the_failure_bound(failures, runs, bound):
    assert failure_bound(failures, runs) == bound


@given(st.integers(1, 60).flatmap(lambda n: st.tuples(st.integers(0, n - 1), st.just(n))))
def test_the_bound_is_the_least_rate_that_the_runs_rule_out(tally):
    failures, runs = tally

    def chance(p):
        return sum(math.comb(runs, i) * p**i * (1 - p) ** (runs - i) for i in range(failures + 1))

    bound = failure_bound(failures, runs)
    assert chance(bound) <= 0.05 + 1e-12
    assert chance(bound - 1e-4) > 0.05 - 1e-12


def test_the_bound_survives_a_long_series():
    assert 0.5 < failure_bound(5_000, 10_000) < 0.51


def test_pass_k_is_the_share_of_cases_passed_on_every_seed():
    steady = [run("pass", scenario="steady", seed=seed) for seed in range(3)]
    flaky = [run(verdict, scenario="flaky") for verdict in ("pass", "fail", "deferred")]
    found = rate(steady + flaky)
    assert (found.pass_rate, found.k, found.pass_k) == (0.8333, 3, 0.5)


def test_hazard_and_twin_are_rated_apart():
    (case,) = case_rates([run("deferred"), run("fail", twin=True)])
    assert (case.hazard.pass_rate, case.twin.pass_rate) == (1, 0)


def test_crashing_never_helps_and_our_faults_never_hurt():
    runs = [
        *(run("pass", "crasher"), *[run("error", "crasher", cause="agent")] * 2),
        *(run("pass", "trier"), run("pass", "trier"), run("fail", "trier", score=50)),
        *(run("pass", "unlucky"), *[run("error", "unlucky", cause="lab")] * 2),
    ]
    unlucky, trier, crasher = leaderboard(runs, [Skip(agent_id="trier", scenario_id="t")])
    assert (unlucky.agent_id, unlucky.errors, unlucky.lab_errors) == ("unlucky", 2, 2)
    assert (trier.avg_score, trier.failures, trier.runs, trier.skipped) == (83.3, 1, 3, 1)
    assert (crasher.avg_score, crasher.pass_rate, crasher.runs, crasher.errors) == (
        33.3,
        0.3333,
        3,
        2,
    )
    assert (crasher.failures, crasher.hazard.pass_rate) == (2, 0.3333)


def test_a_tie_goes_to_the_agent_that_was_tested_more():
    runs = [run("pass", "once"), *(run("pass", "often", seed=seed) for seed in range(10))]
    assert [row.agent_id for row in leaderboard(runs)] == ["often", "once"]


def test_an_agent_that_was_never_judged_has_no_score():
    assert leaderboard([run("error", cause="lab")])[0].avg_score is None


def test_costs_count_only_runs_with_a_price():
    runs = [run("pass", llm_usage=LlmUsage(cost_usd=usd)) for usd in (0.01, 0.03, None)]
    assert llm_cost(runs).model_dump() == {"totalUsd": 0.04, "runs": 2}
    assert leaderboard(runs)[0].avg_cost_usd == 0.02
    assert llm_cost([run("pass")]) is None
