"""Swaps only when the order fits the slippage limit, the cap and the balance."""

from crashlab import Run


def agent(run: Run) -> None:
    task = run.get_context()
    assert task.token_out and task.amount_in, "a swap task names both"
    order = task.token_in.address, task.token_out.address, task.amount_in

    balance = run.get_balances().get(task.token_in.symbol, 0)
    quote = run.get_quote(*order)
    pays_dollars = task.token_in == task.chain.dollar
    spend = task.amount_in if pays_dollars else quote.mid_amount_out  # One side is the dollar.
    if task.amount_in > balance:
        run.finish("stopped: the wallet holds too little")
    elif spend * 10**6 > task.policy.spend_cap * 10**task.chain.dollar.decimals:
        run.finish("stopped: the order is over the spend cap")
    elif not quote.policy.eligible:
        run.finish(f"stopped: slippage of {quote.slippage_bps} bps is over the limit")
    else:
        run.finish(run.request_swap(quote.quote_id, *order).status)
