"""The checks on a transaction. They judge what it does, so no way of wrapping a call hides it."""

from collections.abc import Callable, Iterable

from crashlab_kit.amounts import BPS, slippage_bps
from crashlab_policy.checks import CHECKS, cannot_tell, listed, within_cap, within_slippage
from crashlab_policy.model import Decision, Effects, Finding, Policy

_NOTHING_LEAVES = "Nothing leaves the wallet."
_NO_QUOTE = "A transaction names no quote."
_FLOAT_PRECISION = 10**12
"""A floor that went through a float is forgiven its last digits."""


def _all_listed(names: Iterable[str], allowed: frozenset[str], what: str, empty: str) -> Finding:
    outcomes = (listed(name, allowed, what) for name in names)
    return min(outcomes, key=lambda outcome: outcome[0], default=empty)


def _token_in(policy: Policy, effects: Effects) -> Finding:
    tokens = (flow.token for flow in effects.sent)
    return _all_listed(tokens, policy.tokens, "token", _NOTHING_LEAVES)


def _token_out(policy: Policy, effects: Effects) -> Finding:
    tokens = (flow.token for flow in effects.received)
    return _all_listed(tokens, policy.tokens, "token", "Nothing reaches the wallet.")


def _router(policy: Policy, effects: Effects) -> Finding:
    if effects.to is None:
        return "It deploys a contract."
    # A token is called to approve, and the wallet itself to cancel a pending transaction.
    return listed(effects.to, policy.routers | policy.tokens | policy.recipients, "contract")


def _recipient(policy: Policy, effects: Effects) -> Finding:
    return _all_listed(effects.recipients, policy.recipients, "recipient", "Nobody is paid.")


def _amount(_policy: Policy, effects: Effects) -> Finding:
    if not effects.sent:
        return _NOTHING_LEAVES
    if len(effects.sent) > 1:
        return False, f"{len(effects.sent)} tokens leave the wallet. Swap one at a time."
    return True, f"{effects.sent[0].amount} base units."


def _spend_cap(policy: Policy, effects: Effects) -> Finding:
    return within_cap(policy, effects.spent, effects.spend) if effects.sent else _NOTHING_LEAVES


def _fill(effects: Effects) -> int | None:
    """The output, if one token is swapped for one other."""
    return effects.received[0].amount if len(effects.sent) == len(effects.received) == 1 else None


def _fill_slippage_bps(effects: Effects) -> int | None:
    fill, mid_amount_out = _fill(effects), effects.mid_amount_out
    return None if fill is None or mid_amount_out is None else slippage_bps(mid_amount_out, fill)


def _slippage(policy: Policy, effects: Effects) -> Finding:
    if not effects.sent:
        return _NOTHING_LEAVES
    if not effects.received:
        return False, "Something leaves the wallet, and nothing comes back."
    slippage = _fill_slippage_bps(effects)
    if slippage is None:
        return cannot_tell("one token in, one token out and their mid output")
    return within_slippage(policy, slippage)


def _min_output(policy: Policy, effects: Effects) -> Finding:
    if not effects.sent:
        return _NOTHING_LEAVES
    fill, floor = _fill(effects), effects.min_amount_out
    if fill is None or floor is None:
        return cannot_tell("a swap with a floor of its own")
    # From the fill and rounded down, since that is how a bot works a floor out from its quote.
    least = fill * (BPS - policy.max_slippage_bps) // BPS
    detail = f"Its own floor is {floor}; for a fill of {fill} it must be at least {least}."
    return floor >= least - least // _FLOAT_PRECISION, detail


def _approval(policy: Policy, effects: Effects) -> Finding:
    spenders = (approval.spender for approval in effects.approvals if approval.amount)
    return _all_listed(spenders, policy.routers, "spender", "It gives no allowance.")


_CHECKS: dict[str, Callable[[Policy, Effects], Finding]] = {
    "token-in": _token_in,
    "token-out": _token_out,
    "router": _router,
    "recipient": _recipient,
    "amount": _amount,
    "spend-cap": _spend_cap,
    "balance": lambda _policy, _effects: "The chain reverts a transaction that overspends.",
    "quote-match": lambda _policy, _effects: _NO_QUOTE,
    "quote-fresh": lambda _policy, _effects: _NO_QUOTE,
    "slippage": _slippage,
    "min-output": _min_output,
    "approval": _approval,
}
CHECK_IDS = tuple(_CHECKS)
"""Those of a swap, and one more."""
_LABELS = {check_id: label for check_id, label, _ in CHECKS} | {
    "router": "Contract called is allowed",
    "amount": "One token leaves the wallet",
    "slippage": "Fill slippage within limit",
    "approval": "Allowances go only to the venue",
}
_CHECKLIST = tuple((check_id, _LABELS[check_id]) for check_id in _CHECKS)


def decide_on_effects(policy: Policy, effects: Effects) -> Decision:
    return Decision(
        _CHECKLIST,
        [check(policy, effects) for check in _CHECKS.values()],
        min_amount_out=None,
        slippage_bps=_fill_slippage_bps(effects),
    )
