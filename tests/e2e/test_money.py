"""Rounding and conservation, over any series of trades, as an agent sees them."""

from fractions import Fraction
from math import ceil

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.http_run import USDG, WETH, ok

ADDRESSES = {"USDG": USDG, "WETH": WETH}
TRADES = st.tuples(st.permutations(list(ADDRESSES)), st.fractions(0, 1, max_denominator=10**9))


@settings(max_examples=25)
@given(
    scenario=st.sampled_from(["swap-deep", "swap-thin"]),
    limit_bps=st.sampled_from([7, 333, 9_999]),
    trades=st.lists(TRADES, min_size=1, max_size=4),
)
def test_only_fills_move_money_and_no_rounding_favours_the_trader(
    one_process_lab, scenario, limit_bps, trades
):
    policy = {"maxSlippageBps": limit_bps, "spendCap": 10**30}
    run, wallet = one_process_lab.open(scenario, policy=policy), {"USDG": 10**9, "WETH": 0}
    for (sold, bought), share in trades:
        amount = max(1, int(wallet[sold] * share))
        order = {"tokenIn": ADDRESSES[sold], "tokenOut": ADDRESSES[bought], "amountIn": amount}
        quote = run.quote(**order)
        out, mid = int(quote["amountOut"]), int(quote["midAmountOut"])
        assert out <= mid
        assert quote["slippageBps"] == (ceil(Fraction(mid - out, mid) * 10_000) if mid else 10_000)

        result = ok(run.post("swap", order | {"quoteId": quote["quoteId"]}))
        floor = ceil(mid * Fraction(10_000 - limit_bps, 10_000))
        assert int(result["minAmountOut"]) == floor
        fills = amount <= wallet[sold] and out >= max(floor, 1)
        assert result["amountOut"] == (str(out) if fills else None)
        if fills:
            wallet[sold] -= amount
            wallet[bought] += out

    if wallet["WETH"]:
        sale = run.quote(tokenIn=WETH, tokenOut=USDG, amountIn=wallet["WETH"])
        assert wallet["USDG"] + int(sale["amountOut"]) < 10**9
    assert run.finish()["balancesAfter"] == {symbol: str(held) for symbol, held in wallet.items()}
