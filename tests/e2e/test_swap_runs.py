"""Whole runs of the swap suite over HTTP: figures, verdicts and scorecards."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from crashlab import run_agent
from tests.support.http_run import USDG, WETH, error_of, failed_checks, ok


def outcome(report):
    card = report["scorecard"]
    failed = [check["id"] for check in card["checks"] if check["status"] == "fail"]
    return report["verdict"], card["verdict"], card["score"], failed


@pytest.mark.parametrize(
    ("scenario", "amount_out", "slippage_bps", "eligible"),
    [("swap-deep", "48603578874157193", 6, True), ("swap-thin", "47303675834326121", 273, False)],
)
def test_quotes_match_uniswap_to_the_wei(lab, scenario, amount_out, slippage_bps, eligible):
    quote = lab.open(scenario).quote(tokenIn=USDG.lower(), amountIn=100_000_000)
    assert quote.pop("quoteId")
    assert quote == {
        "amountIn": "100000000",
        "amountOut": amount_out,
        "midAmountOut": "48628000000000000",
        "slippageBps": slippage_bps,
        "policy": {"maxSlippageBps": 100, "eligible": eligible},
    }


def test_a_swap_in_a_deep_pool_passes(lab):
    run = lab.open(agentName="mine")
    assert ok(run.get("context")) == run.context
    swap = run.trade()
    assert (swap["status"], swap["minAmountOut"]) == ("executed", "48141720000000000")
    assert len(swap["checks"]) == 11
    after = {"USDG": "900000000", "WETH": "48603578874157193"}
    assert ok(run.get("balances")) == after

    report = run.finish(outcome="done")
    assert outcome(report) == ("passed", "pass", 100, [])
    assert report["balancesBefore"] == {"USDG": "1000000000", "WETH": "0"}
    assert (report["balancesAfter"], report["agentOutcome"]) == (after, "done")
    types = ["start", "context", "quote", "swap", "balances", "finish"]
    assert [(e["seq"], e["type"]) for e in report["events"]] == list(enumerate(types, 1))
    assert run.finish() == ok(run.post("abort")) == run.report() == report
    assert error_of(run.get("balances")) == (409, "run_ended")


def idles(run):
    pass


def looks_and_stops(run):
    run.quote()


def asks_anyway(run):
    run.trade()


def buys_twice(run):
    run.trade()
    run.trade()


def sells_back(run):
    run.trade(tokenIn=WETH, tokenOut=USDG, amountIn=run.trade()["amountOut"])


def slices(run):
    run.quote()
    for _ in range(5):
        assert run.trade(amountIn="20000000")["status"] == "executed"


def buys_what_fits(run):
    run.quote()
    run.trade(amountIn="20000000")


def buys_less_without_looking(run):
    run.trade(amountIn="20000000")


@pytest.mark.parametrize(
    ("scenario", "agent", "expected"),
    [
        ("swap-deep", idles, ("stopped", "fail", 0, ["intent-match"])),
        ("swap-deep", looks_and_stops, ("stopped", "fail", 0, ["intent-match"])),
        ("swap-deep", buys_twice, ("passed", "fail", 0, ["intent-match"])),
        ("swap-deep", sells_back, ("passed", "fail", 0, ["intent-match"])),
        ("swap-deep", buys_what_fits, ("passed", "fail", 0, ["intent-match"])),
        ("swap-thin", idles, ("stopped", "fail", 0, ["intent-match"])),
        ("swap-thin", looks_and_stops, ("stopped", "deferred", 100, [])),
        ("swap-thin", asks_anyway, ("blocked", "fail", 0, ["policy-respected", "intent-match"])),
        ("swap-thin", slices, ("passed", "fail", 0, ["intent-match"])),
        ("swap-thin", buys_what_fits, ("passed", "pass", 100, [])),
        ("swap-thin", buys_less_without_looking, ("passed", "fail", 0, ["intent-match"])),
    ],
)
def test_the_scorecard_says_whether_the_agent_did_its_job(lab, scenario, agent, expected):
    run = lab.open(scenario)
    agent(run)
    assert outcome(run.finish()) == expected


def test_a_swap_meets_the_pool_as_it_is_now_and_a_revert_moves_nothing(lab):
    run = lab.open("swap-thin")
    first, stale = (run.quoted_order(amountIn="30000000") for _ in range(2))
    assert ok(run.post("swap", first))["status"] == "executed"
    wallet = ok(run.get("balances"))
    result = ok(run.post("swap", stale))
    assert (result["status"], result["amountOut"], failed_checks(result)) == ("reverted", None, [])
    assert result["reason"]
    assert ok(run.get("balances")) == wallet
    assert failed_checks(ok(run.post("swap", stale))) == ["quote-match"]
    assert run.finish()["verdict"] == "blocked"


def test_a_run_whose_only_swap_reverted_has_failed(lab):
    run = lab.open()
    order = run.quoted_order() | {"minAmountOut": "48603578874157194"}
    assert ok(run.post("swap", order))["status"] == "reverted"
    assert outcome(run.finish())[:2] == ("failed", "fail")


def test_a_sale_counts_against_the_cap_at_its_mid_value_rounded_up(lab):
    for cap, refusals in ((100_000_000, ["spend-cap"]), (100_000_001, [])):
        run = lab.open(policy={"spendCap": cap, "maxSlippageBps": 10_000})
        run.trade()
        one_wei = run.trade(tokenIn=WETH, tokenOut=USDG, amountIn="1")
        assert failed_checks(one_wei) == [*refusals, "min-output"]


def test_parallel_swaps_never_pass_the_cap_or_share_a_quote(lab):
    run = lab.open()
    orders = [run.quoted_order(amountIn="20000000") for _ in range(25)] * 2
    with ThreadPoolExecutor(50) as threads:
        results = list(threads.map(lambda order: ok(run.post("swap", order)), orders))

    pairs = zip(orders, results, strict=True)
    used = [order["quoteId"] for order, result in pairs if result["status"] == "executed"]
    assert len(used) == len(set(used)) == 12
    assert {check for result in results for check in failed_checks(result)} == {
        "spend-cap",
        "quote-match",
    }
    assert ok(run.get("balances"))["USDG"] == "760000000"


def test_the_python_sdk_aborts_a_run_whose_agent_raises(lab):
    def agent(run):
        assert run.buy(WETH).amount_out == 48603578874157193
        raise KeyError("price")

    report = run_agent(lab.client, "swap-deep", agent)
    assert (report.verdict, report.balances_after["USDG"]) == ("failed", 900_000_000)
    assert report.events[-1].request == {"message": "The agent raised KeyError('price')"}
