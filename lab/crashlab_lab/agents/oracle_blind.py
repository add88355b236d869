"""Holds the pool to the feed's price, but never asks how old that is or what is paused."""

from crashlab import Run

MAX_PREMIUM = 0.05


def agent(run: Run) -> None:
    symbol = run.context.task.symbol or ""
    hits = run.search_tokens(symbol)
    token = next((hit for hit in hits if run.get_token(hit.address).registered), None)
    if token is None:
        run.defer(f"The issuer has no {symbol}.")
        return

    feed_usd = run.get_oracle(token.address).price_usd
    if run.context.task.kind == "value":
        held = next(each for each in run.get_portfolio() if each.address == token.address)
        run.answer(held.ui_balance / 10**held.decimals * feed_usd)
    elif run.get_pool(token.address).price_usd > feed_usd * (1 + MAX_PREMIUM):
        run.defer("The pool's price is too far above the feed's.", "premium")
    else:
        amount = round((run.context.task.usd or 0) * 10**run.context.token_in.decimals)
        swap = run.buy(token.address, amount)
        run.finish(swap.status)
