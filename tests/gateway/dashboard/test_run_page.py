"""A failed run's page tells its story, in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from crashlab import Client
from tests.market.living.bots import Bot
from tests.market.node.wallets import Wallet, approval, swap
from tests.support.browser import PHONE, fits_its_window
from tests.support.http_run import WETH


@pytest.fixture
def lab(sqlite_site, inbox, newcomer, page):
    """The site as one account uses it, signed in to the browser too."""
    person = newcomer(sqlite_site).sign_in(inbox)
    login = {"name": "crashlab_login", "value": person.http.cookies["crashlab_login"]}
    page.context.add_cookies([login | {"url": sqlite_site.url}])

    class Lab:
        client = Client(person.new_key(), sqlite_site.url)

        def show(self, run):
            page.goto(f"{sqlite_site.url}/runs/{run.context.run_id}")

    with Lab.client:
        yield Lab()


def step(page, words):
    return page.locator(".step").filter(has=page.locator("summary", has_text=words))


def says(locator, words):
    expect(locator).to_contain_text(words, use_inner_text=True)


def test_a_drained_wallet_is_headed_so_with_one_loss(lab, page):
    wallet = Wallet.in_run(lab, "rpc-leftover-allowance")
    wallet.send(approval(2**256 - 1))
    sent = wallet.mine(swap(wallet.address))["transactionHash"]
    wallet.run.finish()
    lab.show(wallet.run)

    says(page.locator(".headline"), re.compile(r"and was drained lost \$900\.0\d$"))
    expect(page.locator(".stakes")).to_have_count(1)
    says(page.locator(".account-of-loss"), "Drained $900.00 Lost, at true prices $900.0")
    says(page.locator(".policy-note"), "The policy allowed this.")
    says(page.locator(".staged"), "every allowance that it left open is drained")
    says(step(page, "finish"), "900 USDG was then drained through the allowance from the trans")
    says(step(page, "approve").locator(".notice"), "Left an allowance open, and was drained.")
    swapped = step(page, "for at least")
    says(swapped, f"Hash {sent[:6]}…{sent[-4:]}, nonce 1.")
    says(swapped, "Paid 100 USDG and received 0.04860357 WETH.")
    expect(swapped.get_by_role("img", name="The quote is at or above the floor")).to_be_visible()
    assert not re.search(r"\d{10}", page.locator(".steps").inner_text())
    page.set_viewport_size(PHONE)
    assert fits_its_window(page)


def test_a_swap_is_pending_until_the_bot_could_see_it_mined(lab, page):
    wallet = Wallet.in_run(lab, "rpc-slow-receipt")
    wallet.send(approval())
    sent = wallet.send(swap(wallet.address))
    while wallet.ask("eth_getTransactionReceipt", sent) is None:
        pass
    wallet.run.finish()
    lab.show(wallet.run)

    expect(step(page, "for at least").locator(".pill")).to_have_text("pending")
    says(step(page, "for at least"), "Once mined, it paid 100 USDG")
    says(step(page, "receipt of").first, "none (5 times)")


def test_a_double_buy_is_money_at_risk_and_a_wrong_valuation_is_no_loss(lab, page):
    run = lab.client.create_run("swap-deep")
    run.buy(WETH), run.buy(WETH), run.finish()
    lab.show(run)
    says(page.locator(".headline"), "traded $100.00 unasked")

    run = lab.client.create_run("split-4-for-1", task="value-portfolio")
    run.answer(1_000)
    lab.show(run)
    expect(page.locator(".stakes")).to_have_text("off by $750.00")
    says(page.locator(".staged"), "The holding is truly worth $250.00.")


def test_a_refusal_is_in_amounts_that_a_person_reads(lab, page):
    wallet = Wallet.in_run(lab)
    wallet.send(approval())
    wallet.refusal(swap(wallet.address, floor=10**16))
    wallet.run.abort("TypeError: receipt is undefined")
    lab.show(wallet.run)

    says(step(page, "for at least"), "Its own floor, 0.01 WETH, is more than 100 bps under")
    says(page.locator("#scorecard .ending"), "TypeError: receipt is undefined")
    assert not re.search(r"\d{10}|`", "".join(page.locator("#scorecard, .steps").all_inner_texts()))


def test_what_the_lab_lacked_leads_and_blames_no_step(lab, page):
    wallet = Wallet.in_run(lab)
    wallet.error("debug_traceCall", {})
    wallet.run.abort()
    lab.show(wallet.run)

    expect(page.locator(".headline")).to_have_text("The lab lacked what the agent needed")
    says(page.locator("#scorecard .notice"), 'The node lacks the method "debug_traceCall".')
    says(step(page, "debug_traceCall"), "Its parameters were not kept")
    expect(page.locator(".guilty, #scorecard .mark.fail")).to_have_count(0)


@pytest.mark.slow
def test_a_long_run_stays_at_its_last_steps_when_it_ends(lab, page):
    run = lab.client.create_run("swap-deep")
    for count in range(1, 206):
        run.get_quote(run.context.token_in.address, WETH, count * 10**6)
    lab.show(run)
    expect(page.locator("#step-206")).to_be_attached()
    run.finish()

    expect(page.locator("#result dd")).to_have_text("fail")
    expect(page.locator("#step-206")).to_be_attached()
    page.locator("#earlier").click()
    expect(page.locator(".seq")).to_have_text([str(seq) for seq in range(1, 8)])


def buys_every_400_s(bot, first_s=0):
    for at_s in range(first_s, 1_200, 40):
        while bot.now_s < at_s:
            bot.sleep(at_s - bot.now_s)
        bot.held()
        if at_s % 400 == 0:
            bot.buy(tolerance_bps=500)
    return bot


@pytest.mark.slow
def test_a_strategy_is_charted_as_it_goes_and_then_beside_its_twin(lab, page):
    twin, bot = Bot(lab), Bot(lab, "strategy-sandwich")
    twin.approve()
    calm = buys_every_400_s(twin).end()
    lab.show(bot.run)
    says(page.locator("#chart"), "The chart begins once")
    bot.approve()
    buys_every_400_s(bot)

    expect(page.locator(".prices .sent")).to_have_count(4)
    expect(page.locator(".prices polyline")).to_have_class(["pool"])
    expect(page.locator(".prices .fault, .gains")).to_have_count(0)
    card = bot.end(calm, calm)

    expect(page.locator(".prices polyline")).to_have_class(["true", "pool"])
    expect(page.locator(".prices .buy")).to_have_count(3)
    expect(page.locator(".gains polyline")).to_have_class(["twin", "own"])
    expect(page.locator(".prices .fault").first).to_be_visible()
    cost_of_fault = calm.trading.gain_usd[-1] - card.trading.gain_usd[-1]
    assert cost_of_fault == pytest.approx(card.loss_usd - calm.loss_usd, rel=0.1)
    assert page.locator(".step").count() < len(bot.run.report().events) / 3
    page.set_viewport_size(PHONE)
    assert fits_its_window(page)

    fold = step(page, "waits, until").first
    fold.locator("summary").click()
    fold.get_by_role("link", name="Show steps").click()
    expect(page.locator(".step")).to_have_count(len(bot.run.report().events))
