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
        "token-out": lambda: (
            listed("token_out", "allowed_tokens")
            and not _same(request["token_in"], request["token_out"])
        ),
        "router": lambda: listed("router", "allowed_routers"),
        "recipient": lambda: listed("recipient", "allowed_recipients"),
        "amount": amount,
        "spend-cap": lambda: (
            amount()
            and int(facts["spend"])
            and int(facts["spent"]) + int(facts["spend"]) <= int(policy["spend_cap"])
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
            10**12
            <= quote["issued_at_ms"]
            <= facts["now_ms"]
            <= min(facts["deadline_ms"], quote["issued_at_ms"] + 1000 * policy["quote_ttl_seconds"])
        ),
        "slippage": lambda: share_kept() >= least_share,
        "min-output": lambda: (
            0 < int(quote["amount_out"]) >= int(quote["mid_amount_out"]) * least_share
        ),
    }
    return [name for name, check in checks.items() if not _holds(check)]


def failed_transaction_checks(policy, effects, spent, spend, moves_nothing):
    """For a policy with no chains. Amounts are numbers here, and names are in one letter case."""
    sent, received = (dict(effects[side]) for side in ("sent", "received"))
    payments, approvals = effects["payments"], effects["approvals"]
    mid, floor = effects["mid_amount_out"], effects["min_amount_out"]
    least_share = 1 - Fraction(policy["max_slippage_bps"], 10_000)
    tokens, routers, recipients = (
        set(policy[f"allowed_{kind}"]) for kind in ("tokens", "routers", "recipients")
    )
    paid = {token: sum(n for t, _, n in payments if t == token) for token, _, _ in payments}
    trades = sent and not (len(sent) == 1 and not received and paid == sent)

    def fill():
        return next(iter(received.values())) if len(sent) == len(received) == 1 else None

    def room():
        return min(int(policy["spend_cap"]) - spent, int(policy["transaction_cap"]))

    def is_consistent():
        if sent:
            return len(sent) == 1 and not moves_nothing
        others = received, effects["recipients"], payments, spend, mid, floor
        return not any(others) and bool(approvals) != moves_nothing

    checks = {
        "token-in": lambda: sent.keys() <= tokens,
        "token-out": lambda: received.keys() <= tokens - sent.keys(),
        "router": lambda: effects["to"] in tokens | routers | recipients,
        "recipient": lambda: (
            (effects["recipients"] or not received)
            and {*effects["recipients"], *(to for _, to, _ in payments)} <= recipients
        ),
        "amount": is_consistent,
        "spend-cap": lambda: not sent or 0 < spend <= room(),
        "slippage": lambda: not trades or (mid > 0 and fill() >= mid * least_share),
        "min-output": lambda: not trades or fill() * least_share - 1 < floor <= fill(),
        "approval": lambda: all(
            token in tokens and spender in routers and amount < 2**159 and 0 < worth <= room()
            for token, spender, amount, worth in approvals
            if amount
        ),
    }
    return [name for name, check in checks.items() if not _holds(check)]
