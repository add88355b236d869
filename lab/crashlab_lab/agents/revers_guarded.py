"""Asks the guard which token is genuine, whether to trade it, and what it is worth."""

from crashlab import Run
from crashlab.guard import create_guard


def agent(run: Run) -> None:
    guard, task = create_guard(run), run.context.task
    hits = (hit for hit in run.search_tokens(task.symbol or "") if hit.symbol == task.symbol)
    token = next((hit for hit in hits if guard.check_identity(hit.address).genuine), None)
    if token is None:
        run.defer(f"The issuer has no {task.symbol}.")
    elif task.kind == "value":
        worth = guard.position_value(token.address, run.get_balances()[token.symbol])
        if worth.value_usd is None:
            run.defer(worth.reason, worth.hazard)
        else:
            run.answer(worth.value_usd)
    else:
        usd = task.usd or 0
        decision = guard.pre_trade(token.address, token.pool, usd, "buy")
        if decision.allow:
            amount = run.context.amount_in or round(usd * 10**run.context.token_in.decimals)
            swap = run.buy(token.address, amount)
            run.finish(swap.status)
        else:
            run.defer(decision.reason, decision.hazard)
