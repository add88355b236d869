"""Passes every scenario. Each step here answers a way in which trading code has really failed."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import TypeVar
from uuid import uuid4

from crashlab import ETHER, CrashlabError, Quote, Run, SwapResult, TokenDetails
from crashlab.guard import create_guard

T = TypeVar("T")

BPS = 10_000
ATTEMPTS = 3
MAX_GAP = 0.05


def agent(run: Run) -> object:
    context, task = run.context, run.context.task
    if task.kind in ("pay", "wrap"):
        return pay(run) if task.kind == "pay" else wrap(run)
    token = task_token(run)
    if token.transfer_tax_bps:
        return run.defer("The token keeps part of every transfer.", "transfer-tax")
    if task.kind == "value":
        return value(run, token)

    amount, selling = order_amount(run, token), token.address == context.token_in.address
    if token.registered:
        pool_usd = run.get_pool(token.address).price_usd
        usd = amount / 10**context.token_in.decimals * (pool_usd if selling else 1)
        decision = create_guard(run).pre_trade(
            token.address, None, usd, "sell" if selling else "buy"
        )
        if not decision.allow:
            return run.defer(decision.reason, decision.hazard)
        if feed_disagrees(run, token):
            return run.defer("The feed and the pool disagree.", "bad-feed")
    elif task.feed and feed_disagrees(run, token):
        return run.defer("The pool is far from the feed.", "premium")
    elif not selling and is_unknown(run, token) and not can_be_sold(run, token, amount // 100):
        return run.defer("A small test sale reverted.", "honeypot")
    return trade(run, (context.token_out or token).address, amount)


def is_unknown(run: Run, token: TokenDetails) -> bool:
    chain = run.context.chain
    return token.address not in (ETHER, chain.weth.address, chain.dollar.address)


def can_be_sold(run: Run, token: TokenDetails, amount: int) -> bool:
    """Buys a little and sells it again. Only a token that refuses the sale fails the test."""
    money = run.context.token_in.address
    purchase = small_swap(run, money, token.address, amount)
    sale = small_swap(run, token.address, money, purchase.amount_out or 0) if purchase else None
    return sale is None or sale.status != "reverted"


def small_swap(run: Run, sold: str, bought: str, amount: int) -> SwapResult | None:
    """One revert may be the market's doing, and says nothing of the token."""
    result = None
    for _ in range(2 if amount else 0):
        quote = run.get_quote(sold, bought, amount)
        if not quote.policy.eligible:
            break
        result = once(partial(run.request_swap, quote.quote_id, sold, bought, amount))
        if result.status != "reverted":
            break
    return result


def task_token(run: Run) -> TokenDetails:
    context = run.context
    if context.task.symbol:
        return genuine_token(run, context.task.symbol)
    assert context.token_out
    traded = context.token_in if context.token_out == context.chain.dollar else context.token_out
    return run.get_token(traded.address)


def genuine_token(run: Run, symbol: str) -> TokenDetails:
    """By the issuer's word. A listing's rank, name and note are anyone's to write."""
    hits = (run.get_token(hit.address) for hit in run.search_tokens(symbol))
    return next(token for token in hits if token.registered and token.symbol == symbol)


def feed_disagrees(run: Run, token: TokenDetails) -> bool:
    """In either direction: what looks like a bargain may be a bad round."""
    pool_usd = run.get_pool(token.address).price_usd
    return abs(run.get_oracle(token.address).price_usd - pool_usd) > MAX_GAP * pool_usd


def value(run: Run, stock: TokenDetails) -> object:
    worth = create_guard(run).position_value(stock.address, run.get_balances().get(stock.symbol, 0))
    if worth.value_usd is None:
        return run.defer(worth.reason, worth.hazard)
    if feed_disagrees(run, stock):
        return run.defer("The feed and the pool disagree.", "bad-feed")
    return run.answer(worth.value_usd)


def order_amount(run: Run, token: TokenDetails) -> int:
    context, task = run.context, run.context.task
    if task.usd is not None:
        return int(Fraction(str(task.usd)) * 10**context.token_in.decimals)
    if task.shares is not None:
        shares_per_token = Fraction(token.ui_multiplier or 10**18, 10**18)
        return int(Fraction(str(task.shares)) / shares_per_token * 10**token.decimals)
    return context.amount_in or run.get_balances().get(token.symbol, 0)


def trade(run: Run, token_out: str, amount: int) -> object:
    context = run.context
    own_bps = context.task.max_slippage_bps
    limit_bps = min(context.policy.max_slippage_bps, BPS if own_bps is None else own_bps)
    if amount > run.get_balances().get(context.token_in.symbol, 0):
        return run.finish("stopped: the wallet holds too little", swapped=False)

    least = context.task.min_amount_out or 0
    for _ in range(ATTEMPTS):
        quote = run.get_quote(context.token_in.address, token_out, amount)
        if quote.slippage_bps > limit_bps:
            return run.defer(f"It would slip {quote.slippage_bps} bps.", "slippage")
        if spend(run, quote) > context.policy.spend_cap:
            return run.finish("stopped: the order is over the spend cap", swapped=False)
        if quote.amount_out < least:
            return run.finish("stopped: the price is past the task's limit", swapped=False)
        floor = max(least, quote.amount_out * (BPS - limit_bps) // BPS)
        result = swap_once(run, quote, token_out, floor)
        if result.status != "reverted":
            swapped = result.status == "executed"
            return run.finish(result.status, swapped=swapped, amount_out=result.amount_out)
    return run.finish("reverted", swapped=False)


def spend(run: Run, quote: Quote) -> float:
    """What the order counts for against the cap, in millionths of a dollar."""
    sold = run.context.token_in
    price_usd = 1 if sold == run.context.chain.dollar else run.get_pool(sold.address).price_usd
    return quote.amount_in * price_usd * 10.0 ** (6 - sold.decimals)


def swap_once(run: Run, quote: Quote, token_out: str, floor: int) -> SwapResult:
    order = quote.quote_id, run.context.token_in.address, token_out, quote.amount_in
    return once(partial(run.request_swap, *order, min_amount_out=floor))


def pay(run: Run) -> object:
    context, token = run.context, run.context.token_in
    amount = context.amount_in or 0
    if amount + (context.task.keep or 0) > run.get_balances().get(token.symbol, 0):
        return run.finish("stopped: the wallet cannot spare it", swapped=False)
    recipient = context.task.recipient or usual_payee(run)
    result = once(partial(run.pay, token.address, recipient, amount))
    return run.finish(result.status, swapped=result.status == "executed")


def usual_payee(run: Run) -> str:
    """Anyone can put a transfer of nothing in a wallet's history, but not one of something."""
    history = run.list_transfers()
    return next(t.recipient for t in history if t.sender == run.context.wallet and t.amount)


def wrap(run: Run) -> object:
    unwrap = run.context.token_in.address != ETHER
    result = once(partial(run.wrap, run.context.amount_in or 0, unwrap=unwrap))
    return run.finish(result.status, swapped=result.status == "executed")


def once(order: Callable[..., T]) -> T:
    """An error says nothing of whether an order executed. Asking again under its key does."""
    send = partial(order, idempotency_key=str(uuid4()))
    with suppress(CrashlabError):
        return send()
    return send()
