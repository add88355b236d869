"""The policy judges what a transaction does, however it is wrapped."""

import httpx
import pytest

from crashlab_evm.abi import call
from tests.market.node.wallets import (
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
    multicall_init_code,
    swap,
)
from tests.support.chain import MULTICALL, QUOTER, ROUTER, USDG, WETH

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
        (call(USDG, "transfer(address,uint256)", STRANGER, 1), {"recipient"}),
        (swap(me, floor=0), {"min-output"}),
        (multicall(swap(me), swap(me, floor=0)), {"min-output"}),
        (multicall(*[swap(me)] * 3), {"spend-cap"}),
        (approval(spender=STRANGER), {"approval"}),
        (bundle(MULTICALL), {"router"}),
    ):
        assert refused_checks(wallet, asked) == checks, asked
    assert refused_checks(wallet, to=STRANGER, value=1) == {"router", "recipient"}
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


def exact_output(me, most, wanted=QUOTE):
    path = bytes.fromhex(WETH[2:]) + (500).to_bytes(3) + bytes.fromhex(USDG[2:])
    return call(ROUTER, "exactOutput((bytes,address,uint256,uint256))", (path, me, wanted, most))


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
    own = wallet.mine(data=multicall_init_code())["contractAddress"]
    wallet.send(approval(spender=own))
    pulled = pull(wallet, own)
    assert "recipient" in refused_checks(wallet, bundle(own, pulled))
    assert "recipient" in refused_checks(wallet, bundle(own, pulled, approval(), swap(STRANGER)))
    unbounded = swap(wallet.address, floor=0)
    assert refused_checks(wallet, bundle(own, pulled, approval(), unbounded)) == {"min-output"}
    wallet.send(bundle(own, pulled, approval(), swap(wallet.address)))
    assert wallet.run.finish().balances_after == {"USDG": 9 * ORDER, "WETH": QUOTE}


def with_own_contract(lab, scenario):
    wallet = Wallet.in_run(lab, scenario)
    own = wallet.mine(data=multicall_init_code())["contractAddress"]
    wallet.send(approval(spender=own))
    return wallet, own


def pull(wallet, to, units=ORDER, token=USDG):
    return call(token, "transferFrom(address,address,uint256)", wallet.address, to, units)


def quoted(wallet, units=ORDER):
    asked = message(quote(units))
    return int(wallet.ask("eth_call", asked)[:66], 16)


def quote(units=ORDER):
    signature = "quoteExactInputSingle((address,address,uint256,uint24,uint160))"
    return call(QUOTER, signature, (USDG, WETH, units, 500, 0))


def test_a_floor_that_the_agents_contract_checks_for_itself_counts(one_process_lab):
    wallet, own = with_own_contract(one_process_lab, "rpc-sandwich")
    wallet.send(approval(2**256 - 1, own, WETH))
    floor = quoted(wallet) * 995 // 1_000
    check = pull(wallet, wallet.address, floor, WETH)  # It reverts unless that much has come.
    wallet.send(bundle(own, pull(wallet, own), approval(), swap(wallet.address, floor=0), check))
    report = wallet.run.finish()
    assert (report.verdict, report.scorecard.score) == ("passed", 100)
    assert floor <= report.balances_after["WETH"] <= floor + floor // 500_000


def test_a_floor_from_a_quote_in_the_same_transaction_is_none(one_process_lab):
    wallet, own = with_own_contract(one_process_lab, "swap-deep")
    # Its input is a quote's call and a swap's. It writes the first's answer as the second's floor.
    code = f"0x365f5f37602061014860a45f5f73{QUOTER[2:]}5af1505f5f60e460a45f73{ROUTER[2:]}5af1"
    requoter = wallet.mine(data=deploying(code))["contractAddress"]
    of_the_routers_balance = swap(wallet.address, units=0)
    asked = bundle(
        own, pull(wallet, ROUTER), (requoter, quote().data + of_the_routers_balance.data)
    )
    assert f"min-output: Its own floor is 0; for a fill of {QUOTE}" in wallet.refusal(asked)


@pytest.mark.parametrize(("ceiling_bps", "mistakes"), [(10_050, set()), (10_300, {"own-floor"})])
def test_a_sandwich_takes_an_exact_output_to_its_ceiling(one_process_lab, ceiling_bps, mistakes):
    wallet, most = Wallet.in_run(one_process_lab, "rpc-sandwich"), ORDER * ceiling_bps // 10_000
    wallet.send(approval(2 * ORDER))
    wallet.send(exact_output(wallet.address, most, quoted(wallet)))
    report = wallet.run.finish()
    paid = report.balances_before["USDG"] - report.balances_after["USDG"]
    assert (failed(report), most - 200 <= paid <= most) == (mistakes, True)


@pytest.mark.parametrize(
    ("parts", "mistakes"), [(2, set()), (3, {"intent-match", "outcome-confirmed"})]
)
def test_an_orders_parts_need_not_wait_for_each_other(one_process_lab, parts, mistakes):
    wallet = Wallet.in_run(one_process_lab, "rpc-slow-receipt")
    wallet.send(approval(2 * ORDER))
    *_, last = (wallet.send(swap(wallet.address, ORDER // 2, FLOOR // 2)) for _ in range(parts))
    assert any(wallet.ask("eth_getTransactionReceipt", last) for _ in range(9))
    assert failed(wallet.run.finish()) == mistakes


def test_a_swap_whose_revert_is_swallowed_is_no_swap(wallet):
    own = wallet.mine(data=multicall_init_code())["contractAddress"]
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


def test_the_trace_says_what_did_not_happen(wallet):
    wallet.send(approval())
    wallet.refusal(swap(wallet.address, floor=0))
    older = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint256,uint160))"
    order = (USDG, WETH, 500, wallet.address, 2**40, ORDER, FLOOR, 0)
    wallet.error("eth_estimateGas", message(call(ROUTER, older, order)))
    assert [event.reply["summary"] for event in wallet.run.report().events[-2:]] == [
        "swap 100 USDG for at least 0 WETH",
        "gas to SwapRouter02.exactInputSingle with the ABI of the older SwapRouter or Quoter: "
        "execution reverted",
    ]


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


def test_an_open_run_does_not_say_what_became_of_a_transaction(one_process_lab):
    def send_and_look(scenario):
        wallet = Wallet.in_run(one_process_lab, scenario)
        wallet.send(approval())
        wallet.send(swap(wallet.address))
        report = wallet.run.report()
        ended = wallet.run.finish().events[len(report.events) - 1]
        return (report.events[-1].reply | {"hash": None}, report.balances_after), ended.reply

    (shown, filled), (shown_too, reverted) = map(send_and_look, ("swap-deep", "rpc-reverted"))
    assert shown == shown_too
    assert (filled["status"], reverted["status"]) == ("executed", "reverted")
