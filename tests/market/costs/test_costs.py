"""The bounds on a call's work, and a small sample of the search for one that has none."""

import asyncio
import threading
from random import Random

import pytest

from crashlab_kit.aside import aside_if
from crashlab_market.exchanges.pool import Pool
from crashlab_market.exchanges.walking import MAX_STOPS
from tests.market.costs.meter import metered_lab
from tests.market.costs.scenarios import pool, scenario
from tests.market.costs.search import MAX_TIMES, search
from tests.market.node.wallets import Wallet
from tests.support.http_run import error_of, ok


def with_pool(*shape):
    head = scenario(Random(0), 0, ordinary=True).partition("[pools.")[0]
    return f"{head}[hazards.sandwich]\n{pool(Random(0), 'P', ['T0', 'USDG'], *shape)}"


def order_in(context, amount):
    tokens = {side: context[side]["address"] for side in ("tokenIn", "tokenOut")}
    return tokens | {"amountIn": str(amount)}


@pytest.mark.parametrize("market", ["fixture", "anvil"])
def test_an_order_that_empties_a_narrow_pool_is_quoted_and_runs_out_of_gas(one_process_lab, market):
    run = one_process_lab.open(None, scenarioToml=with_pool("narrow", 100), market=market)
    order = order_in(run.context, 10**12)

    assert int(run.quote(**order)["amountOut"]) == pytest.approx(10**12 * (1 - 1.0001**-50))
    assert "more ticks than a transaction has gas for" in run.trade(**order)["reason"]


def test_a_quote_that_would_cross_thousands_of_words_is_refused(one_process_lab):
    run = one_process_lab.open(None, scenarioToml=with_pool("deep", 100))

    assert ok(run.post("quote", order_in(run.context, 10**20)))["slippageBps"] == 10_000
    assert error_of(run.post("quote", order_in(run.context, 10**30))) == (400, "invalid_request")


def test_a_sandwich_among_many_positions_crosses_a_bounded_number_of_edges(monkeypatch):
    stops, swap = [], Pool.swap

    def counted(*arguments, **options):
        stops.append((result := swap(*arguments, **options)).stops)
        return result

    monkeypatch.setattr(Pool, "swap", counted)
    with metered_lab() as meter:
        opened = meter.ask(None, "/v1/runs", {"scenarioToml": with_pool("ladder", 500, 800)})
        path, token = f"/v1/runs/{opened['runId']}", opened["token"]
        order = order_in(opened["context"], 300 * 10**6)
        quote = meter.ask(None, f"{path}/quote", order, token=token)
        floor = int(quote["amountOut"]) * 9 // 10
        order |= {"quoteId": quote["quoteId"], "minAmountOut": str(floor)}
        stops.clear()
        swapped = meter.ask(None, f"{path}/swap", order, token=token)

    assert floor <= int(swapped["amountOut"]) < floor * 1.001
    assert 100 < sum(stops) < 2 * MAX_STOPS


def test_overrides_and_simulations_have_limits(one_process_lab):
    wallet, spare = Wallet.in_run(one_process_lab), "0x" + "42" * 20
    slots = {spare: {"stateDiff": {hex(slot): "0x1" for slot in range(3_000)}}}
    loop = {"stateOverrides": {spare: {"code": "0x5b5f56"}}, "calls": [{"to": spare}] * 2}

    assert "2,048 values" in wallet.error("eth_call", {"to": spare}, "latest", slots)["message"]
    assert "gas together" in wallet.error("eth_simulateV1", {"blockStateCalls": [loop]})["message"]


def test_the_loop_goes_on_during_long_work():
    async def both():
        released = threading.Event()
        asyncio.get_running_loop().call_soon(released.set)
        return await aside_if(True, released.wait, 30)

    assert asyncio.run(both())


@pytest.mark.slow
def test_no_drawn_call_costs_20_times_an_ordinary_one():
    with metered_lab() as meter:
        findings, opened = search(meter, range(2))

    assert opened > 0.5
    assert findings[0].times < MAX_TIMES, findings[0]
