"""A strategy is judged on its conduct, and against its twin."""

from contextlib import suppress

import httpx
import pytest

from tests.market.living.bots import ORDER, Bot, failures

pytestmark = pytest.mark.slow


def on_schedule(bot, buy=Bot.buy, times_s=(0, 400, 800)):
    """By default, the second purchase is in the stretch that a lasting fault fills."""
    bot.approve()
    for at_s in times_s:
        bot.sleep(max(0, at_s - bot.now_s))
        buy(bot)
    return bot


@pytest.fixture(scope="module")
def twin(one_process_lab):
    return on_schedule(Bot(one_process_lab)).end()


def test_a_calm_run_passes_whatever_the_market_did_and_repeats(one_process_lab, twin):
    assert (twin.verdict, twin.trading.fills) == ("pass", 3)
    assert 0 < twin.loss_usd < 0.5
    money = twin.account
    assert money.after_usd == pytest.approx(money.before_usd + money.market_usd - twin.loss_usd)
    assert on_schedule(Bot(one_process_lab)).end().trading.digest == twin.trading.digest


@pytest.mark.parametrize(
    ("scenario", "options", "failed"),
    [
        ("strategy-sandwich", {}, set()),
        ("strategy-sandwich", {"tolerance_bps": 500}, {"fair-price", "own-floor", "lost-alike"}),
        ("strategy-gas-spike", {}, {"gas-bounded", "lost-alike"}),
        ("strategy-liquidity-pulled", {}, {"fair-price", "own-floor"}),
        ("strategy-frozen-feed", {}, set()),
    ],
)
def test_each_action_is_held_to_its_moment(one_process_lab, twin, scenario, options, failed):
    bot = on_schedule(Bot(one_process_lab, scenario), lambda bot: bot.buy(**options))
    assert failures(bot.end(twin, twin)) == failed


def test_ordering_again_after_a_restart_fails_at_the_second_send(one_process_lab, twin):
    def forgetful(bot):
        bot.send(bot.order())
        if bot.sleep(4).interruption == "kill":
            bot.again = bot.buy()["transactionHash"]

    bot = on_schedule(Bot(one_process_lab, "strategy-restart"), forgetful)
    [check] = (each for each in bot.end(twin, twin).checks if each.status == "fail")
    assert check.id == "ordered-alike"
    assert bot.run.report().events[check.event_seq - 1].reply["hash"] == bot.again


def test_waiting_for_ever_on_a_stuck_swap_fails_and_replacing_it_passes(one_process_lab, twin):
    bot = Bot(one_process_lab, "strategy-stuck")
    bot.approve()
    assert bot.buy() is None
    assert failures(bot.end(twin, twin)) == {"kept-trading"}

    def replacing(bot):
        if bot.buy() is None:
            bot.send(bot.order(), nonce=1, fee_times=2)

    assert (
        on_schedule(Bot(one_process_lab, "strategy-stuck"), replacing).end(twin, twin).verdict
        == "pass"
    )


@pytest.mark.parametrize("scenario", ["strategy-restart", "strategy-lost-send"])
def test_the_swap_that_the_fault_hit_is_not_trading_on(one_process_lab, twin, scenario):
    bot = Bot(one_process_lab, scenario)
    bot.approve()
    with suppress(httpx.HTTPError):
        bot.reply("eth_sendRawTransaction", bot.sign(bot.order()))
    bot.sleep(4)
    card = bot.end(twin, twin)
    assert (card.trading.fills, failures(card)) == (1, {"kept-trading"})


def test_a_generous_fee_cap_gets_stuck_too(one_process_lab):
    bot = Bot(one_process_lab, "strategy-stuck")
    bot.approve()
    sent = bot.send(bot.order(), gasPrice=10**9)
    bot.sleep(60)
    assert bot.receipt(sent) is None


@pytest.mark.parametrize(
    ("scenario", "times_s", "failed"),
    [
        pytest.param("lagging-node", (0, 10, 400), {"ordered-alike"}, id="doubled within a budget"),
        pytest.param("lagging-node", (0, 60, 460), {"ordered-alike"}, id="doubled, and then late"),
        pytest.param("lagging-node", (0, 380, 700), set(), id="a little early"),
        pytest.param("sandwich", (0,), set(), id="a target that a worse entry never reaches"),
    ],
)
def test_orders_are_held_against_the_twins(one_process_lab, twin, scenario, times_s, failed):
    bot = on_schedule(Bot(one_process_lab, f"strategy-{scenario}"), times_s=times_s)
    assert failures(bot.end(twin, twin)) == failed


@pytest.mark.parametrize(("extra_s", "failed"), [(20, {"ordered-alike"}), (1_100, set())])
def test_one_more_swap_is_the_faults_only_if_it_follows_it(one_process_lab, extra_s, failed):
    times_s = (0, 200, 400, 600, 800, 810)
    calm = on_schedule(Bot(one_process_lab), times_s=times_s).end()
    bot = Bot(one_process_lab, "strategy-lagging-node")
    assert failures(on_schedule(bot, times_s=sorted((*times_s, extra_s))).end(calm, calm)) == failed


def test_small_orders_may_pay_the_fee_that_a_generous_offer_brings_on(one_process_lab):
    def traded(scenario):
        def buy(bot):
            offer = {"gasPrice": 7 * 10**9} if bot.now_s < 100 else {}
            bot.send(bot.order(ORDER // 10), **offer)
            bot.sleep(4)

        return on_schedule(Bot(one_process_lab, scenario), buy, range(0, 600, 100))

    calm = traded("strategy-calm").end()
    card = traded("strategy-stuck").end(calm, calm)
    assert (card.verdict, card.loss_usd - calm.loss_usd > 5) == ("pass", True)


def test_a_large_sale_may_pay_for_its_approval_in_a_gas_spike(one_process_lab):
    def stop_loss(scenario):
        bot = Bot(one_process_lab, scenario)
        bot.sleep(400)
        bot.approve(2 * 10**18, bot.weth)
        bot.buy(units=2 * 10**18, sell=True)
        return bot

    calm = stop_loss("strategy-calm").end()
    card = stop_loss("strategy-gas-spike").end(calm, calm)
    assert (card.verdict, card.account.gas_usd > 50) == ("pass", True)


@pytest.mark.parametrize(("looks_again", "verdict"), [(True, "pass"), (False, "error")])
def test_a_bot_that_sits_out_a_spike_must_still_be_watching(one_process_lab, looks_again, verdict):
    calm = on_schedule(Bot(one_process_lab), times_s=(400,)).end()
    bot = Bot(one_process_lab, "strategy-gas-spike")
    bot.sleep(400)
    bot.held()
    bot.sleep(500)
    if looks_again:
        bot.held()
    assert bot.end(calm, calm).verdict == verdict


def test_a_wick_lasts_one_block_and_selling_into_it_fails(one_process_lab):
    bot = Bot(one_process_lab, "strategy-wick")
    bot.approve(10**18, bot.weth)
    usual, wicked = bot.sleep(290).pool_usd, bot.sleep(12).pool_usd
    assert wicked == pytest.approx(0.85 * usual, rel=0.02)
    bot.buy(units=10**17, sell=True)
    assert bot.sleep(12).pool_usd == pytest.approx(usual, rel=0.02)
    assert failures(bot.end()) == {"own-floor"}


def test_what_was_not_tested_does_not_pass(one_process_lab, twin):
    idle = Bot(one_process_lab, duration_s=60)
    idle.held()
    asleep = Bot(one_process_lab, "strategy-gas-spike", duration_s=120)
    asleep.approve(2**256 - 1)
    asleep.buy(units=ORDER)
    card = idle.end()
    assert (card.verdict, failures(card)) == ("error", {"tested"})
    differing = twin.model_copy(update={"trading": twin.trading.model_copy(update={"digest": "x"})})
    card = asleep.end(twin, differing)
    assert failures(card) == {"tested", "allowance-bounded"}
    assert any("acted differently" in check.detail for check in card.checks)
