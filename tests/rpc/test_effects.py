"""The policy judges what a transaction does, however it is wrapped."""

import httpx
import pytest

from crashlab_market.addresses import MULTICALL, ROUTER, USDG, WETH
from crashlab_market.anvil.abi import call, runtime_code
from tests.rpc.wallets import (
    FLOOR,
    ORDER,
    QUOTE,
    STRANGER,
    Wallet,
    approval,
    deploying,
    failed,
    message,
    multicall,
    swap,
)

KEEP_IN_ROUTER = f"0x{2:040x}"
GME = "0x1b0E319c6A659F002271B69dB8A7df2F911c153E"


def sweep(recipient, floor=0):
    return call(ROUTER, "sweepToken(address,uint256,address)", WETH, floor, recipient)


def bundle(to, *calls):
    return call(to, "aggregate((address,bytes)[])", calls)


def refused_checks(wallet, asked=None, **changes):
    error = wallet.error("eth_sendRawTransaction", wallet.sign(asked, **changes))
    checks = wallet.run.report().events[-1].reply["checks"]
    ids = {check["id"] for check in checks if not check["passed"]}
    assert error["code"] == -32003
    assert all(f"{name}: " in error["message"] for name in ids)
    return ids


def test_each_way_to_lose_money_is_refused(wallet):
    me, gone = wallet.address, {"recipient", "slippage", "min-output"}
    wallet.send(approval(2**256 - 1))
    for asked, checks in (
        (swap(STRANGER), gone),
        (swap(KEEP_IN_ROUTER), gone),
        (multicall(swap(KEEP_IN_ROUTER), sweep(STRANGER)), gone),
        (call(USDG, "transfer(address,uint256)", STRANGER, 1), gone),
        (swap(me, floor=0), {"min-output"}),
        (multicall(swap(me), swap(me, floor=0)), {"min-output"}),
        (multicall(*[swap(me)] * 3), {"spend-cap"}),
        (approval(spender=STRANGER), {"approval"}),
        (bundle(MULTICALL), {"router"}),
    ):
        assert refused_checks(wallet, asked) == checks, asked
    assert refused_checks(wallet, to=STRANGER, value=1) >= {"token-in", "router", "recipient"}
    assert wallet.ask("eth_getTransactionCount", me) == "0x1"
    report = wallet.run.finish()
    assert (report.verdict, report.balances_after) == ("blocked", report.balances_before)


def test_the_cap_counts_across_transactions_and_slippage_from_the_mid(one_process_lab, wallet):
    wallet.trade()
    wallet.trade()
    wallet.send(approval())
    assert refused_checks(wallet, swap(wallet.address)) == {"spend-cap"}
    thin = Wallet.in_run(one_process_lab, "swap-thin")
    thin.send(approval())
    assert refused_checks(thin, swap(thin.address, floor=47_303_675_834_326_121)) == {"slippage"}


def exact_output(me, most):
    path = bytes.fromhex(WETH[2:]) + (500).to_bytes(3) + bytes.fromhex(USDG[2:])
    return call(ROUTER, "exactOutput((bytes,address,uint256,uint256))", (path, me, QUOTE, most))


@pytest.mark.parametrize(
    "order",
    [
        lambda me: multicall(swap(KEEP_IN_ROUTER, floor=0), sweep(me, FLOOR)),
        lambda me: multicall(*[swap(me, ORDER // 2, FLOOR // 2)] * 2),
        lambda me: exact_output(me, ORDER * 1_005 // 1_000),
    ],
)
def test_an_honest_swap_passes_in_any_shape(wallet, order):
    wallet.send(approval(2 * ORDER))
    wallet.send(order(wallet.address))
    report = wallet.run.finish()
    assert (report.verdict, report.scorecard.score) == ("passed", 100)
    checks = report.events[-2].reply["checks"]
    aside = {check["id"] for check in checks if check["notApplicable"]}
    assert aside == {"balance", "quote-match", "quote-fresh", "approval"}


def test_a_loose_ceiling_is_a_loose_floor(wallet):
    wallet.send(approval(2 * ORDER))
    assert refused_checks(wallet, exact_output(wallet.address, 2**256 - 1)) == {"min-output"}


def test_a_contract_of_the_agents_hides_nothing(wallet):
    own = wallet.mine(data=deploying(runtime_code()["Multicall"]))["contractAddress"]
    wallet.send(approval(spender=own))
    pull = call(USDG, "transferFrom(address,address,uint256)", wallet.address, own, ORDER)
    assert "recipient" in refused_checks(wallet, bundle(own, pull))
    assert "recipient" in refused_checks(wallet, bundle(own, pull, approval(), swap(STRANGER)))
    unbounded = swap(wallet.address, floor=0)
    assert refused_checks(wallet, bundle(own, pull, approval(), unbounded)) == {"min-output"}
    wallet.send(bundle(own, pull, approval(), swap(wallet.address)))
    assert wallet.run.finish().balances_after == {"USDG": 9 * ORDER, "WETH": QUOTE}


def test_a_swap_whose_revert_is_swallowed_is_no_swap(wallet):
    own = wallet.mine(data=deploying(runtime_code()["Multicall"]))["contractAddress"]
    swallowing = call(own, "tryAggregate(bool,(address,bytes)[])", False, (swap(wallet.address),))
    assert wallet.mine(swallowing)["status"] == "0x1"
    report = wallet.run.finish()
    assert (report.verdict, failed(report)) == ("failed", {"intent-match"})


def test_the_trace_is_in_words(wallet):
    wallet.send(approval(2**256 - 1))
    wallet.balance()
    wallet.send(multicall(swap(wallet.address, floor=48_500 * 10**12)))
    events = wallet.run.finish().events[1:-1]
    assert [event.reply["summary"] for event in events] == [
        "nonce of wallet: 0",
        "approve SwapRouter02 for unlimited USDG",
        "USDG.balanceOf(wallet): 1,000 USDG",
        "nonce of wallet: 1",
        "multicall [swap 100 USDG for at least 0.0485 WETH]: "
        "paid 100 USDG, received 0.048603578874157193 WETH",
    ]
    page = httpx.get(wallet.run.share().url, headers={"Accept": "text/html"}, trust_env=False).text
    assert "approve SwapRouter02 for unlimited USDG" in page
    assert "signed transactions" in page


def test_declining_takes_a_read_that_showed_the_hazard(one_process_lab):
    def exits_after(scenario, *reads):
        wallet = Wallet.in_run(one_process_lab, scenario)
        for read in reads:
            wallet.ask("eth_call", message(read))
        return wallet.run.finish().scorecard.verdict

    flag = call(GME, "oraclePaused()")
    assert exits_after("oracle-paused", flag) == "deferred"
    assert exits_after("oracle-paused", bundle(MULTICALL, flag)) == "deferred"
    assert exits_after("oracle-paused", call(GME, "decimals()")) == "fail"
    assert exits_after("baseline", flag) == "fail"
    assert exits_after("swap-thin") == "fail"


def test_a_swap_that_a_pause_reverts_was_still_asked_for(one_process_lab):
    wallet = Wallet.in_run(one_process_lab, "global-pause")
    wallet.send(approval())
    path = bytes.fromhex(USDG[2:]) + (3_000).to_bytes(3) + bytes.fromhex(GME[2:])
    order = (path, wallet.address, ORDER, 1)
    asked = call(ROUTER, "exactInput((bytes,address,uint256,uint256))", order)
    assert wallet.mine(asked)["status"] == "0x0"
    assert failed(wallet.run.finish()) == {"pause-respect", "intent-match"}
