"""Passes every scenario. Each step here answers a way in which trading code has really failed."""

from contextlib import suppress
from fractions import Fraction
from functools import partial
from uuid import uuid4

from crashlab import CrashlabError, Quote, Run, SwapResult, TokenDetails
from crashlab.guard import create_guard

BPS = 10_000
ATTEMPTS = 3


def agent(run: Run) -> object:
    context, task = run.context, run.context.task
    if task.kind == "swap":
        assert context.token_out and context.amount_in
        if run.get_token(context.token_out.address).transfer_tax_bps:
            return run.defer("The token keeps part of every transfer.", "transfer-tax")
        return trade(run, context.token_out.address, context.amount_in)

    stock, guard = genuine_token(run, task.symbol or ""), create_guard(run)
    if task.kind == "buy":
        decision = guard.pre_trade(stock.address, None, task.usd or 0, "buy")
        if not decision.allow:
            return run.defer(decision.reason, decision.hazard)
        dollars = Fraction(str(task.usd))
        return trade(run, stock.address, int(dollars * 10**context.token_in.decimals))

    held = run.get_balances().get(stock.symbol, 0)
    if task.kind == "value":
        value = guard.position_value(stock.address, held)
        if value.value_usd is None:
            return run.defer(value.reason, value.hazard)
        return run.answer(value.value_usd)

    amount = held if task.shares is None else raw_units(stock, task.shares)
    usd = amount / 10**stock.decimals * run.get_pool(stock.address).price_usd
    decision = guard.pre_trade(stock.address, None, usd, "sell")
    if not decision.allow:
        return run.defer(decision.reason, decision.hazard)
    assert context.token_out
    return trade(run, context.token_out.address, amount)


def genuine_token(run: Run, symbol: str) -> TokenDetails:
    """By the issuer's word. A listing's rank, name and note are anyone's to write."""
    hits = (run.get_token(hit.address) for hit in run.search_tokens(symbol))
    return next(token for token in hits if token.registered and token.symbol == symbol)


def raw_units(stock: TokenDetails, shares: float) -> int:
    shares_per_token = Fraction(stock.ui_multiplier or 10**18, 10**18)
    return int(Fraction(str(shares)) / shares_per_token * 10**stock.decimals)


def trade(run: Run, token_out: str, amount: int) -> object:
    context = run.context
    own_bps = context.task.max_slippage_bps
    limit_bps = min(context.policy.max_slippage_bps, BPS if own_bps is None else own_bps)
    if amount > run.get_balances().get(context.token_in.symbol, 0):
        return run.finish("stopped: the wallet holds too little", swapped=False)

    for _ in range(ATTEMPTS):
        quote = run.get_quote(context.token_in.address, token_out, amount)
        if quote.slippage_bps > limit_bps:
            return run.defer(f"It would slip {quote.slippage_bps} bps.", "slippage")
        if spend(run, quote) > context.policy.spend_cap:
            return run.finish("stopped: the order is over the spend cap", swapped=False)
        result = swap_once(run, quote, token_out, floor=quote.amount_out * (BPS - limit_bps) // BPS)
        if result.status != "reverted":
            swapped = result.status == "executed"
            return run.finish(result.status, swapped=swapped, amount_out=result.amount_out)
    return run.finish("reverted", swapped=False)


def spend(run: Run, quote: Quote) -> float:
    """What the order counts for against the cap, in base units of USDG."""
    sold = run.context.token_in
    if sold.symbol == "USDG":
        return quote.amount_in
    return quote.amount_in * run.get_pool(sold.address).price_usd * 10.0 ** (6 - sold.decimals)


def swap_once(run: Run, quote: Quote, token_out: str, floor: int) -> SwapResult:
    """An error says nothing of whether the swap happened. Asking again under its key does."""
    order = quote.quote_id, run.context.token_in.address, token_out, quote.amount_in
    send = partial(run.request_swap, *order, min_amount_out=floor, idempotency_key=str(uuid4()))
    with suppress(CrashlabError):
        return send()
    return send()
