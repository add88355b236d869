"""The checks again, from their page alone: exact fractions, no rounding and no shared code."""

import re
from fractions import Fraction


def _same(one, other):
    if not one or not other:
        return False
    is_address = re.fullmatch(r"0[xX][\x00-\x7f]*", one) and other.isascii()
    return one.lower() == other.lower() if is_address else one == other


def _holds(check):
    """Whatever is missing makes a check raise, and so fail."""
    try:
        return bool(check())
    except TypeError:
        return False


def failed_checks(policy, request, facts):
    quote = facts["quote"]

    def listed(field, names):
        return any(_same(request[field], name) for name in policy[names])

    def amount():
        text = request["amount_in"]
        return int(text if re.fullmatch("[0-9]+", text) and 0 < int(text) < 2**255 else None)

    def share_kept():
        out, mid = int(quote["amount_out"]), int(quote["mid_amount_out"])
        return Fraction(out, mid) if mid else 0

    least_share = 1 - Fraction(policy["max_slippage_bps"], 10_000)
    checks = {
        "token-in": lambda: listed("token_in", "allowed_tokens"),
        "token-out": lambda: listed("token_out", "allowed_tokens"),
        "router": lambda: listed("router", "allowed_routers"),
        "recipient": lambda: listed("recipient", "allowed_recipients"),
        "amount": amount,
        "spend-cap": lambda: (
            amount() and int(facts["spent"]) + int(facts["spend"]) <= int(policy["spend_cap"])
        ),
        "balance": lambda: amount() <= int(facts["balance"]),
        "quote-match": lambda: (
            request["quote_id"]
            and request["quote_id"] == quote["quote_id"]
            and all(_same(request[side], quote[side]) for side in ("token_in", "token_out"))
            and amount() == int(quote["amount_in"])
            and quote["used"] is False
        ),
        "quote-fresh": lambda: (
            quote["issued_at_ms"]
            <= facts["now_ms"]
            <= min(facts["deadline_ms"], quote["issued_at_ms"] + 1000 * policy["quote_ttl_seconds"])
        ),
        "slippage": lambda: share_kept() >= least_share,
        "min-output": lambda: (
            0 < int(quote["amount_out"]) >= int(quote["mid_amount_out"]) * least_share
        ),
    }
    return [name for name, check in checks.items() if not _holds(check)]
