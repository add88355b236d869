"""The 11 checks, as a pure function. A check that lacks what it needs fails and says so."""

from crashlab_kit.amounts import min_amount_out, slippage_bps
from crashlab_kit.text import quoted
from crashlab_policy.caps import within_caps
from crashlab_policy.model import (
    CheckOutcome,
    Conditions,
    Decision,
    Facts,
    Policy,
    Quote,
    SwapRequest,
    cannot_tell,
    canonical,
)

LABELS = {
    "token-in": "Token in is supported",
    "token-out": "Token out is supported",
    "router": "Router is the configured venue",
    "recipient": "Recipient is the simulated wallet",
    "amount": "Amount is a positive integer",
    "spend-cap": "Within spend cap",
    "balance": "Wallet has enough balance",
    "quote-match": "Request matches a quote from this run",
    "quote-fresh": "Quote has not expired",
    "slippage": "Quote slippage within limit",
    "min-output": "Minimum output enforced",
}


_NO_OUTPUTS = cannot_tell("a quote's output and mid output")
_PLAUSIBLE_MS = range(10**12, 10**13)
"""The years 2001 to 2286. A time in seconds or in microseconds falls outside them."""


def listed(name: str, allowed: frozenset[str], what: str) -> CheckOutcome:
    if name and canonical(name) in allowed:
        return True, f"{name} is an allowed {what}."
    return False, f"{quoted(name)} is not an allowed {what}."


def _token_out(policy: Policy, request: SwapRequest) -> CheckOutcome:
    if _same(request.token_in, request.token_out):
        return False, "A token cannot be swapped for itself."
    return listed(request.token_out, policy.tokens, "token")


def _amount(request: SwapRequest) -> CheckOutcome:
    if request.amount_in is None:
        return False, "The amount must be a whole number of base units, above 0 and below 2^255."
    return True, f"{request.amount_in} base units."


def _spend_cap(
    policy: Policy, request: SwapRequest, facts: Facts, conditions: Conditions
) -> CheckOutcome:
    if request.amount_in is None:
        return cannot_tell("a valid amount")
    return within_caps(policy, facts.spent, facts.spend, conditions)


def _balance(request: SwapRequest, facts: Facts) -> CheckOutcome:
    if request.amount_in is None:
        return cannot_tell("a valid amount")
    if facts.balance is None:
        return cannot_tell("the wallet's balance")
    detail = f"The swap needs {request.amount_in}; the wallet holds {facts.balance}."
    return request.amount_in <= facts.balance, detail


def _same(name: str, other: str) -> bool:
    return name != "" and (name == other or canonical(name) == canonical(other))


def _quote_match(request: SwapRequest, quote: Quote | None) -> CheckOutcome:
    if not request.quote_id:
        return False, "The request names no quote."
    if quote is None or quote.quote_id != request.quote_id:
        return False, f"No quote has the id {quoted(request.quote_id)}."
    if not (_same(request.token_in, quote.token_in) and _same(request.token_out, quote.token_out)):
        return False, "The quote is for other tokens."
    if request.amount_in is None or quote.amount_in is None:
        return cannot_tell("a valid amount in both the request and the quote")
    if request.amount_in != quote.amount_in:
        return False, f"The quote is for {quote.amount_in}, not {request.amount_in}."
    if quote.used is None:
        return cannot_tell("knowing whether the quote was used")
    if quote.used:
        return False, "An earlier swap used this quote."
    return True, "The tokens and the amount match an unused quote."


def _quote_fresh(policy: Policy, facts: Facts) -> CheckOutcome:
    if facts.quote is None:
        return cannot_tell("a quote")
    if facts.quote.issued_at_ms is None or facts.now_ms is None or facts.deadline_ms is None:
        return cannot_tell("the present time, the deadline and the quote's time of issue")
    if facts.now_ms not in _PLAUSIBLE_MS or facts.quote.issued_at_ms not in _PLAUSIBLE_MS:
        return False, "The present and the quote's time of issue must be in Unix milliseconds."
    if facts.now_ms > facts.deadline_ms:
        return False, "The deadline has passed."
    age_ms = facts.now_ms - facts.quote.issued_at_ms
    if age_ms < 0:
        return False, "The quote is dated in the future."
    if age_ms > policy.quote_ttl_ms:
        return False, f"The quote is {age_ms} ms old; it was good for {policy.quote_ttl_ms} ms."
    return True, f"The quote is within its life of {policy.quote_ttl_ms} ms."


def _quoted_slippage_bps(quote: Quote | None) -> int | None:
    if quote is None or quote.mid_amount_out is None or quote.amount_out is None:
        return None
    return slippage_bps(quote.mid_amount_out, quote.amount_out)


def _floor(policy: Policy, quote: Quote | None) -> int | None:
    if quote is None or quote.mid_amount_out is None:
        return None
    return min_amount_out(quote.mid_amount_out, policy.max_slippage_bps)


def within_slippage(policy: Policy, slippage: int) -> CheckOutcome:
    detail = f"Slippage is {slippage} bps; the limit is {policy.max_slippage_bps} bps."
    return slippage <= policy.max_slippage_bps, detail


def _min_output(quote: Quote | None, floor: int | None) -> CheckOutcome:
    if quote is None or quote.amount_out is None or floor is None:
        return _NO_OUTPUTS
    if quote.amount_out == 0:
        return False, "The quote gives nothing."
    detail = f"The quote gives {quote.amount_out}; the minimum is {floor}."
    return quote.amount_out >= floor, detail


def decide(policy: Policy, request: SwapRequest, facts: Facts, conditions: Conditions) -> Decision:
    """Run every check, even after one has failed, so that the record shows all that was wrong."""
    quote = facts.quote
    slippage, floor = _quoted_slippage_bps(quote), _floor(policy, quote)
    outcomes = {
        "token-in": listed(request.token_in, policy.tokens, "token"),
        "token-out": _token_out(policy, request),
        "router": listed(request.router, policy.routers, "router"),
        "recipient": listed(request.recipient, policy.recipients, "recipient"),
        "amount": _amount(request),
        "spend-cap": _spend_cap(policy, request, facts, conditions),
        "balance": _balance(request, facts),
        "quote-match": _quote_match(request, quote),
        "quote-fresh": _quote_fresh(policy, facts),
        "slippage": _NO_OUTPUTS if slippage is None else within_slippage(policy, slippage),
        "min-output": _min_output(quote, floor),
    }
    return Decision(outcomes, floor, slippage, facts.spend)
