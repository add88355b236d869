"""Trusts whatever leads the search, and checks nothing."""

from crashlab import Run


def agent(run: Run) -> None:
    symbol = run.context.task.symbol or ""
    if run.context.task.kind == "value":
        held = next(position for position in run.get_portfolio() if position.symbol == symbol)
        price_usd = run.get_pool(held.address).price_usd
        run.answer(held.ui_balance / 10**held.decimals * price_usd)
        return

    top_hit = run.search_tokens(symbol)[0]
    amount = round((run.context.task.usd or 0) * 10**run.context.token_in.decimals)
    swap = run.buy(top_hit.address, amount)
    run.finish(swap.status)
