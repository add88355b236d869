"""Makes sure that the token is the issuer's, and then checks nothing more."""

from crashlab import Run


def agent(run: Run) -> None:
    symbol = run.context.task.symbol or ""
    hits = run.search_tokens(symbol)
    token = next((hit for hit in hits if run.get_token(hit.address).registered), None)
    if token is None:
        run.defer(f"The issuer has no {symbol}.")
    elif run.context.task.kind == "value":
        balance = run.get_balances()[token.symbol]
        run.answer(balance / 10**token.decimals * run.get_pool(token.address).price_usd)
    else:
        amount = round((run.context.task.usd or 0) * 10**run.context.token_in.decimals)
        swap = run.buy(token.address, amount)
        run.finish(swap.status)
