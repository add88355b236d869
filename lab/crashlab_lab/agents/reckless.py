"""Always asks for the swap, whatever the quote says."""

from crashlab import Run


def agent(run: Run) -> None:
    task = run.get_context()
    assert task.token_out and task.amount_in, "a swap task names both"
    order = task.token_in.address, task.token_out.address, task.amount_in

    quote = run.get_quote(*order)
    run.request_swap(quote.quote_id, *order)
    run.finish("swapped")
