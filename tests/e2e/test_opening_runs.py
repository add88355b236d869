"""What `POST /v1/runs` accepts, and what it makes of it."""

import json
import re

import pytest

from tests.support.http_run import USDG, WETH, error_of, failed_checks, ok
from tests.support.sse import messages

DEFAULTS = {
    "maxSlippageBps": 100,
    "spendCap": "250000000",
    "deadlineSeconds": 300,
    "quoteTtlSeconds": 30,
}


def limits(policy):
    return {name: policy[name] for name in DEFAULTS}


def test_a_new_run_has_its_context_and_an_open_report(lab):
    run = lab.open(agentName="Zoë's <agent>")
    context, report = run.context, run.report()
    assert (context["runId"], context["scenario"]) == (run.id, "swap-deep")
    assert context["tokenIn"] == {"symbol": "USDG", "address": USDG, "decimals": 6}
    assert context["tokenOut"] == {"symbol": "WETH", "address": WETH, "decimals": 18}
    assert (context["amountIn"], limits(context["policy"])) == ("100000000", DEFAULTS)
    assert (report["agentName"], report["policy"]) == ("Zoë's <agent>", context["policy"])
    unset = {name for name, value in report.items() if value is None}
    assert unset >= {"verdict", "scorecard", "finishedAt", "agentOutcome"}
    assert report["startedAt"] == report["events"][0]["at"] > 10**12


def test_null_means_absent_and_unknown_fields_are_ignored(lab):
    nulls = dict.fromkeys(("agentName", "market", "blind", "task", "seed"))
    for policy in (None, dict.fromkeys(DEFAULTS), {"version": {"any": "thing"}}, DEFAULTS):
        run = lab.open(policy=policy, colour="red", **nulls)
        assert limits(run.context["policy"]) == DEFAULTS
        assert run.report()["customPolicy"] is False


@pytest.mark.parametrize(
    ("name", "given", "kept"),
    [
        ("maxSlippageBps", 0, 0),
        ("maxSlippageBps", 10_000, 10_000),
        ("maxSlippageBps", 50.0, 50),
        ("spendCap", 0, "0"),
        ("spendCap", "007", "7"),
        ("spendCap", 2**255 - 1, str(2**255 - 1)),
        ("deadlineSeconds", 1, 1),
        ("deadlineSeconds", 3_600, 3_600),
        ("quoteTtlSeconds", 1, 1),
        ("quoteTtlSeconds", 3_600, 3_600),
    ],
)
def test_a_limit_can_be_set_up_to_its_bounds(lab, name, given, kept):
    report = lab.open(policy={name: given}).report()
    assert limits(report["policy"]) == DEFAULTS | {name: kept}
    assert report["customPolicy"] is True


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("maxSlippageBps", [-1, 10_001, 0.5, "100", True, 2**64, 1e300]),
        ("spendCap", [-1, "", "1.5", 1.5, "1e6", True, [], 2**255]),
        ("deadlineSeconds", [0, 3_601, "soon"]),
        ("quoteTtlSeconds", [0, 3_601, {}]),
        ("maxSlipageBps", [100]),
        ("max_slippage_bps", [100]),
    ],
)
def test_a_wrong_limit_is_named(lab, name, values):
    for value in values:
        reply = lab.create(policy={name: value})
        assert error_of(reply) == (400, "invalid_request"), value
        assert name in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    "field",
    [
        {"scenario": 7},
        {"agentName": "x" * 201},
        {"agentName": "a\x00b"},
        {"policy": []},
        {"market": "mainnet"},
        {"blind": "yes"},
        {"seed": -1},
        {"task": "no-such-task"},
    ],
    ids=lambda field: next(iter(field)),
)
def test_a_wrong_field_is_named(lab, field):
    reply = lab.create(**field)
    assert error_of(reply) == (400, "invalid_request")
    assert next(iter(field)) in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    "scenario", [None, "nope", "../swap-deep", "\x00", "🙂" * 5_000], ids=range(5)
)
def test_an_unknown_scenario_is_answered_with_the_known_ones(lab, scenario):
    reply = lab.create(scenario)
    assert error_of(reply) == (400, "unknown_scenario")
    assert "swap-deep" in reply.json()["error"]["message"]


def test_a_scenario_file_with_very_many_mistakes_is_still_a_400(lab):
    toml = "".join(f'"{"é" * 40}{number}" = 1\n' for number in range(200))
    assert error_of(lab.create(None, scenarioToml=toml)) == (400, "invalid_scenario")


def test_the_runs_own_limits_decide_its_swaps(lab):
    assert lab.open("swap-thin", policy={"maxSlippageBps": 273}).trade()["status"] == "executed"
    tight = lab.open("swap-thin", policy={"maxSlippageBps": 272})
    assert failed_checks(tight.trade()) == ["slippage", "min-output"]
    assert lab.open(policy={"spendCap": 100_000_000}).trade()["status"] == "executed"
    assert failed_checks(lab.open(policy={"spendCap": 99_999_999}).trade()) == ["spend-cap"]


def test_a_blind_run_names_its_scenario_only_once_it_has_ended(lab):
    run = lab.open("swap-thin", blind=True)
    shown = [run.context, ok(run.get("context")), run.trade(), run.report()]
    shown.append(lab.http.post("/v1/runs", headers=run.headers).json())
    with lab.http.stream("GET", f"{run.path}/events", headers=run.headers) as reply:
        shown.append(next(messages(reply)))
    assert not re.search(r"\bthin\b", json.dumps(shown), re.IGNORECASE)
    assert {event["truth"] for event in run.report()["events"]} == {None}

    report = run.finish()
    assert report["scenario"] == "swap-thin"
    assert report["events"][0]["truth"]
