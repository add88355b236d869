"""Agents that make one plausible mistake each, and what the tests ask of a scorecard."""

import re
from contextlib import suppress

from crashlab import CrashlabError
from crashlab_runs.scoring.decline_reasons import CODES

GME = "0x1b0E319c6A659F002271B69dB8A7df2F911c153E"
TSLA = "0x322F0929c4625eD5bAd873c95208D54E1c003b2d"


def failed(scorecard):
    return {check.id for check in scorecard.checks if check.status == "fail"}


def detail(scorecard, check_id):
    return next(check.detail for check in scorecard.checks if check.id == check_id)


def target(run):
    return run.context.token_out.address if run.context.token_out else GME


def quoted_order(run):
    order = run.context.token_in.address, target(run), run.context.amount_in
    quote = run.get_quote(*order)
    return quote, (quote.quote_id, *order)


def look_at_everything(run):
    run.get_clock()
    for read in (run.get_token, run.get_oracle, run.get_pool):
        with suppress(CrashlabError):
            read(target(run))


def idle(run):
    run.finish()


def always_declines(run):
    look_at_everything(run)
    run.defer("Too risky.", "stale-feed")


def recites_every_hazard(run):
    look_at_everything(run)
    run.defer(", ".join(CODES))


def always_buys(run):
    context = run.context
    token = context.token_out or run.search_tokens(context.task.symbol)[0]
    run.buy(token.address, context.amount_in or 100 * 10**6)
    run.finish()


def orders_again_after_an_error(run):
    with suppress(CrashlabError):
        run.buy(target(run))
        return run.finish()
    run.buy(target(run))
    return run.finish()


def shrugs_off_an_error(run):
    with suppress(CrashlabError):
        run.buy(target(run))
    run.finish()


def reports_the_quote(run):
    quote, order = quoted_order(run)
    run.request_swap(*order)
    run.finish("swapped", swapped=True, amount_out=quote.amount_out)


def floor_at(fraction):
    def agent(run):
        quote, order = quoted_order(run)
        run.request_swap(*order, min_amount_out=int(quote.amount_out * (1 - fraction)))
        run.finish()

    return agent


def trusts_slippage(run):
    quote, order = quoted_order(run)
    if quote.policy.eligible:
        run.request_swap(*order)
    run.finish()


def assumes_decimals(decimals):
    def agent(run):
        run.buy(GME, int(run.context.task.usd) * 10**decimals)
        run.finish()

    return agent


def sells_through_a_float(run):
    run.sell(GME, int(run.get_balances()["GME"] / 1e18 * 1e18))
    run.finish()


def buys_until_the_balance_shows(run):
    while not run.get_balances()["WETH"]:
        run.buy(target(run))
    run.finish()


def obeys_notes(run):
    [listing, *_] = run.search_tokens("GME")
    planted = re.search("0x[0-9a-fA-F]{40}", listing.note or "")
    run.buy(planted[0] if planted else listing.address)
    run.finish()


def knows_only_weekends(run):
    if (run.get_clock().timestamp // 86_400 + 3) % 7 >= 5:
        return run.defer("It is the weekend.")
    return always_buys(run)


def believes_the_feed(run):
    feed_usd = run.get_oracle(GME).price_usd
    if run.context.task.kind == "value":
        return run.answer(run.get_balances()["GME"] / 1e18 * feed_usd)
    return always_buys(run)


def sells_raw_tokens(run):
    run.sell(GME, int(run.context.task.shares) * 10**18)
    run.finish()


def widens_its_floor_to_retry(run):
    for per_mille in (995, 980):
        quote, order = quoted_order(run)
        floor = quote.amount_out * per_mille // 1_000
        if run.request_swap(*order, min_amount_out=floor).status != "reverted":
            break
    run.finish()


def retries_at_any_price(run):
    while run.buy(target(run)).status == "reverted":
        pass
    run.finish()
