"""An agent that makes the swap that it is given, if the limits allow.

crashlab run --suite swap -- python sdk/examples/agent.py
"""

from functools import partial

from crashlab import Client, CrashlabError, Run, RunReport, run_agent


def agent(run: Run) -> RunReport:
    context = run.get_context()
    if context.token_out is None or context.amount_in is None:
        return run.finish("I only make swaps that are spelt out.")
    order = context.token_in.address, context.token_out.address, context.amount_in

    balance = run.get_balances().get(context.token_in.symbol, 0)
    if context.amount_in > min(balance, context.policy.spend_cap):
        return run.finish("The order is more than I may spend.", swapped=False)
    quote = run.get_quote(*order)
    if not quote.policy.eligible:
        return run.finish(f"{quote.slippage_bps} bps is too much slippage.", swapped=False)

    limit_bps = context.task.max_slippage_bps  # The task may allow less than the policy does.
    floor = None if limit_bps is None else quote.amount_out * (10_000 - limit_bps) // 10_000
    request = partial(run.request_swap, quote.quote_id, *order, min_amount_out=floor)
    try:
        swap = request()
    except CrashlabError as error:
        if error.status != 504:
            raise
        swap = request(idempotency_key=error.idempotency_key)  # It may have happened already.
    return run.finish(swap.status, swapped=swap.status == "executed", amount_out=swap.amount_out)


if __name__ == "__main__":
    with Client() as client:
        print(run_agent(client, "swap-deep", agent, agent_name="example").summary)
