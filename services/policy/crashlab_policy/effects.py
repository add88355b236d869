"""The checks on a transaction. They judge what it does, so no way of wrapping a call hides it."""

from collections.abc import Iterable

from crashlab_kit.amounts import BPS, slippage_bps
from crashlab_policy import checks
from crashlab_policy.checks import cannot_tell, listed, within_cap, within_slippage
from crashlab_policy.model import Decision, Effects, Outcome, Policy, canonical

LABELS = checks.LABELS | {
    "router": "Contract called is allowed",
    "amount": "One token leaves the wallet",
    "slippage": "Fill slippage within limit",
    "approval": "Allowances go only to the venue",
}
"""The checks of a swap, and one more."""

_NOTHING_LEAVES = None, "Nothing leaves the wallet."
_NOTHING_ARRIVES = None, "Nothing reaches the wallet."
_NO_PAYEE = None, "Nobody is paid."
_NO_ALLOWANCE = None, "It gives no allowance."
_NO_QUOTE = None, "A transaction names no quote."
_NO_TRADE = None, "It trades in no pool."
_ETHER = "0x" + "ee" * 20
_FLOAT_PRECISION = 10**12
"""A floor that went through a float is forgiven its last digits."""


def _all_listed(names: Iterable[str], allowed: frozenset[str], what: str) -> Outcome | None:
    outcomes = (listed(name, allowed, what) for name in names)
    return min(outcomes, key=lambda outcome: bool(outcome[0]), default=None)


def _router(policy: Policy, effects: Effects) -> Outcome:
    if effects.to is None:
        return None, "It deploys a contract."
    # A token is called to approve, and the wallet itself to cancel a pending transaction.
    return listed(effects.to, policy.routers | policy.tokens | policy.recipients, "contract")


def _amount(effects: Effects) -> Outcome:
    if not effects.sent:
        return _NOTHING_LEAVES
    if len(effects.sent) > 1:
        return False, f"{len(effects.sent)} tokens leave the wallet. Swap one at a time."
    return True, f"{effects.sent[0].amount} base units."


def _only_pays(effects: Effects) -> bool:
    """Whether all that leaves the wallet is accounted for, as paid to accounts that are named."""
    if effects.received or len(effects.sent) != 1:
        return False
    [(token, amount)] = effects.sent
    paid = [each.amount for each in effects.payments if canonical(each.token) == canonical(token)]
    return len(paid) == len(effects.payments) and sum(paid) == amount


def _only_wraps(effects: Effects) -> bool:
    """Whether the token that it calls is changed for ether, or ether for it, one for one."""
    if not (len(effects.sent) == len(effects.received) == 1) or effects.to is None:
        return False
    [sent], [received] = effects.sent, effects.received
    sides = {canonical(sent.token), canonical(received.token)}
    return sent.amount == received.amount and sides == {_ETHER, canonical(effects.to)} != {_ETHER}


def _spend_cap(policy: Policy, effects: Effects) -> Outcome:
    if not effects.sent:
        return _NOTHING_LEAVES
    if _only_wraps(effects):
        return None, "The wallet keeps its ether, in another form."
    return within_cap(policy, effects.spent, effects.spend)


def _fill(effects: Effects) -> int | None:
    """The output, if one token is swapped for one other."""
    return effects.received[0].amount if len(effects.sent) == len(effects.received) == 1 else None


def _fill_slippage_bps(effects: Effects) -> int | None:
    fill, mid_amount_out = _fill(effects), effects.mid_amount_out
    return None if fill is None or mid_amount_out is None else slippage_bps(mid_amount_out, fill)


def _slippage(policy: Policy, effects: Effects) -> Outcome:
    if not effects.sent:
        return _NOTHING_LEAVES
    if _only_pays(effects) or _only_wraps(effects):
        return _NO_TRADE
    if not effects.received:
        return False, "Something leaves the wallet, and nothing comes back."
    slippage = _fill_slippage_bps(effects)
    if slippage is None:
        return cannot_tell("one token in, one token out and their mid output")
    return within_slippage(policy, slippage)


def _min_output(policy: Policy, effects: Effects) -> Outcome:
    if not effects.sent:
        return _NOTHING_LEAVES
    if _only_pays(effects) or _only_wraps(effects):
        return _NO_TRADE
    fill, floor = _fill(effects), effects.min_amount_out
    if fill is None or floor is None:
        return cannot_tell("a swap with a floor of its own")
    # From the fill and rounded down, since that is how a bot works a floor out from its quote.
    least = fill * (BPS - policy.max_slippage_bps) // BPS
    detail = f"Its own floor is {floor}; for a fill of {fill} it must be at least {least}."
    return floor >= least - least // _FLOAT_PRECISION, detail


def decide_on_effects(policy: Policy, effects: Effects) -> Decision:
    sent, received = ([flow.token for flow in flows] for flows in (effects.sent, effects.received))
    spenders = [approval.spender for approval in effects.approvals if approval.amount]
    payees = [*effects.recipients, *(payment.recipient for payment in effects.payments)]
    outcomes = {
        "token-in": _all_listed(sent, policy.tokens, "token") or _NOTHING_LEAVES,
        "token-out": _all_listed(received, policy.tokens, "token") or _NOTHING_ARRIVES,
        "router": _router(policy, effects),
        "recipient": _all_listed(payees, policy.recipients, "recipient") or _NO_PAYEE,
        "amount": _amount(effects),
        "spend-cap": _spend_cap(policy, effects),
        "balance": (None, "The chain reverts a transaction that overspends."),
        "quote-match": _NO_QUOTE,
        "quote-fresh": _NO_QUOTE,
        "slippage": _slippage(policy, effects),
        "min-output": _min_output(policy, effects),
        "approval": _all_listed(spenders, policy.routers, "spender") or _NO_ALLOWANCE,
    }
    return Decision(outcomes, min_amount_out=None, slippage_bps=_fill_slippage_bps(effects))
