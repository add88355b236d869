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
        decision = guard.pre_trade(token.address, token.pool, task.usd or 0, "buy")
        if decision.allow:
            swap = run.buy(token.address)
            run.finish(swap.status)
        else:
            run.defer(decision.reason, decision.hazard)
