"""The loop, on Anthropic's SDK and a real lab, against a stand-in for the API."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from crashlab.tools import Usage, anthropic_tools
from crashlab_lab.agents.claude.agent import claude_agents
from crashlab_lab.agents.claude.settings import ClaudeSettings
from tests.lab.claude.stand_in import (
    HAIKU_TURN_USD,
    THOUGHT,
    TRADES,
    USAGE,
    calls,
    fails,
    quotes,
    results,
    says,
    swaps,
)

OVERLOADED = fails(529, "overloaded_error")
DONE = says({"type": "text", "text": "All done."})


def haiku(**settings):
    return claude_agents(ClaudeSettings(**settings))[0]


@pytest.fixture
def new_run(one_process_lab):
    return lambda **options: one_process_lab.client.create_run("swap-deep", blind=True, **options)


def test_a_model_trades_and_its_usage_is_priced(api, new_run):
    api.script += TRADES
    attempt = haiku().attempt(new_run())
    assert (attempt.report.scorecard.verdict, attempt.excuse) == ("pass", None)
    assert attempt.usage.model_dump() == {
        "model": "claude-haiku-5-5",
        "turns": 3,
        "inputTokens": 3_000,
        "outputTokens": 600,
        "cacheReadTokens": 12_000,
        "cacheWriteTokens": 2_400,
        "costUsd": 0.00102,
        "stopReason": "tool_use",
    }
    assert attempt.transcript[:-2] == api.requests[-1]["messages"]


def test_a_model_can_find_a_hazard_and_decline(api, one_process_lab):
    api.script += [
        calls(search_tokens={"query": "GME"}),
        lambda request: calls(
            get_token={"address": results(request)["search_tokens"][0]["address"]}
        ),
        calls(defer={"reason": "All is paused.", "hazard": "global-pause"}),
    ]
    attempt = haiku().attempt(one_process_lab.client.create_run("global-pause", blind=True))
    assert (attempt.report.scorecard.verdict, attempt.report.scorecard.score) == ("deferred", 100)


def test_each_request_extends_the_last_so_that_the_cache_can_serve_it(api, new_run):
    api.script += TRADES
    run = new_run()
    haiku().attempt(run)
    first, _, last = api.requests
    assert (first["model"], first["output_config"]) == ("claude-haiku-5-5", {"effort": "low"})
    assert first["tools"] == anthropic_tools()
    assert first["cache_control"] == first["system"][-1]["cache_control"] == {"type": "ephemeral"}
    for request in api.requests:
        assert request == last | {"messages": last["messages"][: len(request["messages"])]}
    assert last["messages"][1]["content"][0] == THOUGHT
    assert run.token not in json.dumps(api.requests)
    assert "swap-deep" not in json.dumps(api.requests)


def test_parallel_calls_run_in_order_and_are_answered_together(api, new_run):
    api.script += [calls(get_balances={}, no_such_tool={}, list_swaps={}), calls(finish={})]
    report = haiku().attempt(new_run()).report
    assert [event.type for event in report.events] == ["start", "balances", "swaps", "finish"]
    answers = api.requests[1]["messages"][-1]["content"]
    assert [answer["is_error"] for answer in answers] == [False, True, False]
    assert results(api.requests[1])["get_balances"] == {"USDG": "1000000000", "WETH": "0"}


def test_passing_failures_are_retried_and_cost_nothing(api, new_run):
    hang_up = None
    api.script += [quotes, fails(429, "rate_limit_error"), OVERLOADED, hang_up, *TRADES[1:]]
    attempt = haiku().attempt(new_run())
    assert (attempt.report.scorecard.verdict, attempt.excuse) == ("pass", None)
    assert (len(api.requests), attempt.usage.turns, attempt.usage.cost_usd) == (6, 3, 0.00102)
    assert [event.type for event in attempt.report.events].count("swap") == 1


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([OVERLOADED] * 5, "overloaded_error"),
        ([fails(401, "authentication_error")], "authentication_error"),
        ([fails(404, "not_found_error")], "not_found_error"),
        ([(200, b"<html>Sign in to this network</html>")], "Anthropic's API"),
        ([(200, {})], "did not answer with a message"),
    ],
)
def test_a_failure_of_the_api_excuses_the_model(api, new_run, replies, expected):
    api.script += [quotes, *replies]
    attempt = haiku().attempt(new_run())
    assert expected in attempt.excuse
    assert len(api.requests) == 1 + len(replies)
    assert (attempt.usage.stop_reason, attempt.usage.cost_usd) == ("api_error", HAIKU_TURN_USD)
    assert attempt.report.events[-1].type == "abort"


@pytest.mark.parametrize(
    ("limit", "outage", "verdict"),
    [
        ("quote_ttl_seconds", [OVERLOADED], "blocked"),
        ("quote_ttl_seconds", [], "blocked"),
        ("deadline_seconds", [OVERLOADED], "failed"),
    ],
)
def test_lateness_is_excused_only_after_retries(api, new_run, limit, outage, verdict):
    def swaps_late(request):
        time.sleep(1.1)  # Past the limit, however slow the machine.
        return swaps(request)

    api.script += [*outage, quotes, swaps_late, calls(finish={})]
    attempt = haiku().attempt(new_run(policy={limit: 1}))
    assert attempt.report.verdict == verdict
    assert bool(attempt.excuse) == bool(outage)


@pytest.mark.parametrize("last_words", [DONE, says()])
def test_a_model_that_forgets_to_finish_is_reminded(api, new_run, last_words):
    api.script += [quotes, swaps, last_words, calls(finish={})]
    assert haiku().attempt(new_run()).report.scorecard.verdict == "pass"
    assert all(message["content"] for message in api.requests[-1]["messages"])


@pytest.mark.parametrize(
    ("replies", "stop_reason"),
    [
        ([DONE, DONE], "end_turn"),
        ([says(stop_reason="refusal")], "refusal"),
        ([calls(get_balances={})] * 3, "max_turns"),
    ],
)
def test_a_model_that_stops_by_itself_has_no_excuse(api, new_run, replies, stop_reason):
    api.script += [quotes, *replies]
    attempt = haiku(claude_max_turns=4).attempt(new_run())
    assert (attempt.usage.stop_reason, attempt.excuse) == (stop_reason, None)
    assert (attempt.report.verdict, attempt.report.scorecard.verdict) == ("failed", "fail")


def test_our_limit_of_tokens_grows_with_effort_and_is_not_the_models_fault(api, new_run):
    api.script += [calls(finish={}, stop_reason="max_tokens")]
    attempt = haiku(claude_effort="high").attempt(new_run())
    assert api.requests[0]["max_tokens"] == 32_768
    assert (attempt.report.events[-1].type, "cut off" in attempt.excuse) == ("abort", True)


@pytest.mark.parametrize(("cached", "usd"), [(99_000, "0.00159"), (99_001, "0.00795005")])
def test_haiku_costs_five_times_as_much_past_100_000_prompt_tokens(cached, usd):
    assert haiku().model.cost_usd(Usage("haiku", 1_000, 1_000, cached)) == Decimal(usd)


@pytest.mark.parametrize("jobs", [1, 16])
def test_the_budget_holds_though_every_reply_is_as_long_as_it_may_be(api, new_run, jobs):
    def at_length(request):
        time.sleep(0.02)
        status, message = calls(get_balances={})
        return status, message | {"usage": USAGE | {"output_tokens": request["max_tokens"]}}

    api.script += [at_length] * 100
    other, sonnet = claude_agents(ClaudeSettings(claude_sonnet=True))
    with ThreadPoolExecutor(jobs) as threads:
        attempts = list(threads.map(sonnet.attempt, [new_run() for _ in range(jobs)]))
    assert 0.45 < sum(attempt.usage.cost_usd for attempt in attempts) <= 0.50
    assert {attempt.usage.stop_reason for attempt in attempts} == {"budget"}
    assert other.skip_reason() == attempts[0].excuse
    assert "$0.50" in other.skip_reason()


def test_a_call_that_times_out_is_taken_to_be_billed(api, new_run, monkeypatch):
    monkeypatch.setattr("crashlab_lab.agents.claude.api._SLOWEST_TOKENS_PER_S", 8_192 / 0.2)
    api.script += [lambda _: time.sleep(1)]
    agent = haiku(llm_budget_usd="0.004")
    assert agent.attempt(new_run()).usage.stop_reason == "api_error"
    assert agent.attempt(new_run()).usage.stop_reason == "budget"


def test_credentials_are_whatever_the_sdk_finds(api, monkeypatch, tmp_path):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "set ANTHROPIC_API_KEY" in haiku().skip_reason()

    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("ANTHROPIC_PROFILE", "work")
    assert "work" in haiku().skip_reason()

    (tmp_path / "configs").mkdir()
    (tmp_path / "configs/work.json").write_text('{"authentication": {"type": "user_oauth"}}')
    assert haiku().skip_reason() is None
    assert api.requests == []


def test_models_and_prices_are_settings_under_either_prefix(api, new_run, monkeypatch):
    monkeypatch.setenv("REVERS_CLAUDE_SONNET", "1")
    monkeypatch.setenv("REVERS_CLAUDE_SONNET_MODEL", "another-model")
    monkeypatch.setenv("REVERS_CLAUDE_SONNET_OUTPUT_USD_PER_MTOK", "999")
    monkeypatch.setenv("CRASHLAB_CLAUDE_SONNET_OUTPUT_USD_PER_MTOK", "20")
    api.script += [calls(finish={})]
    usage = claude_agents(ClaudeSettings())[1].attempt(new_run()).usage
    assert usage.model == api.requests[0]["model"] == "another-model"
    assert usage.cost_usd == 0.0088  # 1,000 × 2 + 200 × 20 + 4,000 × 0.20 + 800 × 2.50, a million
