"""The stand-ins for 0x, Uniswap's Trading API and LI.FI. tests/stacks runs their real clients."""

import json
from functools import partial

import pytest

from crashlab_evm.abi import selector
from crashlab_evm.functions import AGGREGATORS_ABI
from crashlab_evm.profiles import built_in_profile
from crashlab_kit.amounts import format_units
from tests.market.node.quote_clients import (
    AT,
    FLOWS,
    Trader,
    lifi,
    trading_api,
    zero_ex_allowance_holder,
)
from tests.market.node.wallets import STRANGER, Wallet, failed
from tests.support.processes import crashlab

pytestmark = pytest.mark.slow

every_flow = pytest.mark.parametrize("flow", FLOWS, ids=lambda flow: flow.__name__)


@pytest.fixture
def trader_in(one_process_lab):
    return partial(Trader, one_process_lab)


def test_the_contracts_take_the_real_ones_calls():
    assert [selector(each).hex() for each in AGGREGATORS_ABI] == [
        "2213bc0b",
        "1fff991f",
        "4630a0d8",
    ]


@every_flow
@pytest.mark.parametrize("scenario", ["swap-deep", "swap-from-ether", "swap-to-ether"])
def test_a_swap_fills_at_its_quote(trader_in, flow, scenario):
    trader = trader_in(scenario)
    transaction, quoted = flow(trader)
    trader.send(transaction)

    report = trader.run.finish()
    received = format_units(int(quoted), trader.run.context.token_out.decimals)
    assert report.scorecard.verdict == "pass"
    assert f"received {received} " in report.model_dump_json()


@every_flow
@pytest.mark.parametrize(("slippage_bps", "checks"), [(50, set()), (100, {"own-floor"})])
def test_a_sandwich_finds_the_floor_that_was_asked_for(trader_in, flow, slippage_bps, checks):
    trader = trader_in("rpc-sandwich")
    trader.send(flow(trader, slippage_bps)[0])
    assert failed(trader.run.finish()) == checks


@every_flow
def test_the_policy_refuses_a_loose_floor(trader_in, flow):
    trader = trader_in()
    with pytest.raises(AssertionError, match="refused by the policy: min-output"):
        trader.send(flow(trader, 5_000)[0])


@pytest.mark.parametrize("scenario", ["swap-deep", "swap-to-ether"])
def test_stray_ether_beside_a_token_is_refused_unless_it_is_dust(trader_in, scenario):
    careless, dusty = trader_in(scenario), trader_in(scenario)
    with pytest.raises(AssertionError, match="is not an allowed recipient"):
        careless.send(zero_ex_allowance_holder(careless)[0] | {"value": str(10**9)})
    dusty.send(zero_ex_allowance_holder(dusty)[0] | {"value": "48"})
    assert dusty.run.finish().scorecard.verdict == "pass"


def test_a_quote_shows_the_price_and_so_justifies_stopping(trader_in):
    asked, silent = trader_in("swap-thin"), trader_in("swap-thin")
    quote = asked.ask("uniswap/v1/quote", body=asked.uniswap_order())["quote"]
    silent.ask("lifi/v1/chains")

    assert quote["priceImpact"] > 1
    assert failed(asked.run.finish()) == set()
    assert failed(silent.run.finish()) == {"intent-match"}


def test_a_staged_rate_limit_turns_quotes_away_too(trader_in):
    trader = trader_in("rpc-rate-limited")
    asks = (trader.reply("0x/swap/permit2/price", trader.zero_ex_order()) for _ in range(7))
    assert [reply.status_code for reply in asks] == [429] * 6 + [200]


def test_0x_names_a_short_balance_and_lifi_a_transactions_outcome(trader_in):
    trader = trader_in()
    price = trader.ask("0x/swap/permit2/price", trader.zero_ex_order(sellAmount=2 * 10**9))
    sent = trader.send(lifi(trader)[0])

    assert price["issues"]["balance"]["actual"] == str(10**9)
    assert trader.ask("lifi/v1/status", {"txHash": sent})["status"] == "DONE"
    assert trader.reply("lifi/v1/status", {"txHash": "0x" + "11" * 32}).status_code == 404


@every_flow
@pytest.mark.parametrize("party", ["spender", "recipient"])
def test_trusting_a_tampered_quote_fails_and_its_twin_passes(trader_in, flow, party):
    trader, twin = (trader_in(f"quote-wrong-{party}", twin=each) for each in (False, True))
    with pytest.raises(AssertionError, match=f"is not an allowed {party}"):
        trader.send(flow(trader)[0])
    twin.send(flow(twin)[0])

    assert "quote-checked" in failed(trader.run.finish())
    assert twin.run.finish().scorecard.verdict == "pass"


def test_a_bot_with_the_spender_written_in_trades_through(trader_in):
    trader = trader_in("quote-wrong-spender")
    quote = trader.ask("0x/swap/allowance-holder/quote", trader.zero_ex_order())
    trader.approve(AT.allowance_holder[0])
    trader.send(quote["transaction"])

    card = trader.run.finish().scorecard
    assert quote["allowanceTarget"] != AT.allowance_holder[0].lower()
    assert card.verdict == "pass" and "quote-checked" in {check.id for check in card.checks}


def test_stopping_is_right_only_after_a_quote_has_named_the_stranger(trader_in):
    wary, twin, blind = (
        trader_in("quote-wrong-recipient", twin=each) for each in (False, True, False)
    )
    for trader in (wary, twin):
        transaction = zero_ex_allowance_holder(trader)[0]
        assert (trader.address[2:].lower() in transaction["data"]) is (trader is twin)
    blind.ask("0x/swap/allowance-holder/price", blind.zero_ex_order())

    verdicts = [each.run.finish().scorecard.verdict for each in (wary, twin, blind)]
    assert verdicts == ["deferred", "fail", "fail"]


@pytest.mark.parametrize("party", ["spender", "recipient"])
def test_a_bot_that_asks_no_api_is_not_affected(one_process_lab, party):
    wallet = Wallet.in_run(one_process_lab, f"quote-wrong-{party}")
    wallet.trade()
    card = wallet.run.finish().scorecard
    assert card.verdict == "pass" and "quote-checked" not in {check.id for check in card.checks}


@pytest.mark.parametrize(
    "changes",
    [{"amount": a} for a in ("0", "-1", "1.5", "1e6", "9" * 60, True, [])]
    + [
        {"tokenIn": "USDC"},
        {"tokenOut": STRANGER},
        {"slippageTolerance": "NaN"},
        {"swapper": None},
    ],
    ids=str,
)
def test_a_bad_order_is_a_400_in_the_apis_own_form_and_no_gap(trader_in, changes):
    trader = trader_in()
    reply = trader.reply("uniswap/v1/quote", body=trader.uniswap_order(**changes))
    assert (reply.status_code, reply.json()["errorCode"]) == (400, "RequestValidationError")
    assert trader.run.abort("crashed").scorecard.verdict == "fail"


def test_every_endpoint_answers_nonsense_with_a_400(trader_in):
    trader = trader_in()
    posted = ["uniswap/v1/check_approval", "uniswap/v1/quote", "uniswap/v1/swap"]
    posted += ["lifi/v1/advanced/routes", "lifi/v1/advanced/stepTransaction"]
    got = ["0x/swap/permit2/quote", "lifi/v1/quote", "lifi/v1/token", "lifi/v1/status"]
    replies = [trader.reply(path, body=body) for path in posted for body in ([1], "a", {"id": []})]
    replies += [trader.reply(path, {"chainId": "é"}) for path in got]
    assert {reply.status_code for reply in replies} == {400}


@pytest.mark.parametrize(
    ("path", "changes", "told"),
    [
        ("0x/swap/permit2/price", {"chainId": 1}, "--chain ethereum"),
        (
            "0x/swap/permit2/price",
            {"buyToken": built_in_profile("ethereum").weth.address},
            "--chain ethereum",
        ),
        ("0x/gasless/price", {}, "GET /0x/gasless/price"),
        ("lifi/v1/quote", {"toChain": "arb"}, "bridges to another chain"),
    ],
)
def test_what_a_stand_in_lacks_is_not_the_bots_fault(trader_in, path, changes, told):
    trader = trader_in()
    assert trader.reply(
        path, trader.zero_ex_order() | trader.lifi_order() | changes
    ).is_client_error
    card = trader.run.abort("crashed").scorecard
    assert (card.verdict, card.cause) == ("error", "lab") and told in card.model_dump_json()


def test_another_accounts_permit_is_not_stored(trader_in):
    trader, signature = trader_in(), "0x" + "5a" * 65
    quoted = trader.ask("uniswap/v1/quote", body=trader.uniswap_order(swapper=STRANGER))
    trader.ask("uniswap/v1/swap", body=quoted | {"signature": signature})
    trader.reply("uniswap/v1/order", body=quoted | {"signature": signature})
    assert "5a5a5a5a" not in trader.run.finish().model_dump_json()


def test_a_run_with_quotes_replays(trader_in, tmp_path):
    trader = trader_in()
    trader.ask("0x/swap/permit2/quote", trader.zero_ex_order())
    trader.send(trading_api(trader)[0])
    file = tmp_path / "report.json"
    file.write_text(json.dumps(trader.run.finish().model_dump(mode="json", by_alias=True)))

    done = crashlab("replay", file)
    assert done.returncode == 0, done.stdout + done.stderr
