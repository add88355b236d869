"""The checks on a transaction. They judge what it does, so no way of wrapping a call hides it."""

from collections.abc import Iterable, Iterator

from crashlab_kit.amounts import BPS, slippage_bps
from crashlab_policy import checks
from crashlab_policy.caps import room_left, within_caps
from crashlab_policy.checks import listed, within_slippage
from crashlab_policy.model import (
    Approval,
    CheckOutcome,
    Conditions,
    Decision,
    Effects,
    Policy,
    cannot_tell,
    canonical,
)

LABELS = checks.LABELS | {
    "router": "Contract called is allowed",
    "amount": "One token leaves the wallet",
    "slippage": "Fill slippage within limit",
    "approval": "Allowances go only to the venue, within limits",
}
"""The checks of a swap, and one more."""

_NOTHING_LEAVES = None, "Nothing leaves the wallet."
_NOTHING_ARRIVES = None, "Nothing reaches the wallet."
_NO_PAYEE = None, "Nobody is paid."
_NO_ALLOWANCE = None, "It gives no allowance."
_NO_QUOTE = None, "A transaction names no quote."
_NO_TRADE = None, "It trades in no pool."
_ETHER = "0x" + "ee" * 20
_UNLIMITED = 2**159
"""Wallets write "unlimited" as the most that 256 bits hold, or that Permit2's 160 do."""
_LAST_EXPIRY_S = 2**48 - 1
"""Permit2 keeps an allowance's end in 48 bits."""
_FLOAT_PRECISION = 10**12
"""A floor that went through a float is forgiven its last digits."""


def _worst(outcomes: Iterable[CheckOutcome]) -> CheckOutcome | None:
    return min(outcomes, key=lambda outcome: bool(outcome[0]), default=None)


def _all_listed(names: Iterable[str], allowed: frozenset[str], what: str) -> CheckOutcome | None:
    return _worst(listed(name, allowed, what) for name in names)


def _token_out(policy: Policy, effects: Effects) -> CheckOutcome:
    received = [canonical(flow.token) for flow in effects.received]
    if any(canonical(flow.token) in received for flow in effects.sent):
        return False, "A token cannot be swapped for itself."
    tokens = (flow.token for flow in effects.received)
    return _all_listed(tokens, policy.tokens, "token") or _NOTHING_ARRIVES


def _recipient(policy: Policy, effects: Effects) -> CheckOutcome:
    if effects.received and not effects.recipients:
        return cannot_tell("the account that receives")
    payees = [*effects.recipients, *(payment.recipient for payment in effects.payments)]
    return _all_listed(payees, policy.recipients, "recipient") or _NO_PAYEE


def _router(policy: Policy, effects: Effects) -> CheckOutcome:
    if effects.to is None:
        return None, "It deploys a contract."
    # A token is called to approve, and the wallet itself to cancel a pending transaction.
    return listed(effects.to, policy.routers | policy.tokens | policy.recipients, "contract")


def _sends_nothing(effects: Effects) -> CheckOutcome:
    """A part that is misspelt or left out arrives as an empty one, so the rest must agree."""
    gains = effects.received or effects.recipients or effects.payments
    if gains or effects.spend or effects.mid_amount_out or effects.min_amount_out:
        return False, "The effects show a gain, a spend or an output, but nothing that is sent."
    if not (effects.approvals or effects.moves_nothing):
        return False, "The effects are empty. If nothing moves, set moves_nothing."
    return _NOTHING_LEAVES


def _amount(effects: Effects) -> CheckOutcome:
    if effects.moves_nothing and (effects.sent or effects.approvals):
        return False, "The effects contradict moves_nothing."
    if not effects.sent:
        return _sends_nothing(effects)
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


def spends(effects: Effects) -> bool:
    return bool(effects.sent) and not _only_wraps(effects)


def _spend_cap(policy: Policy, effects: Effects, conditions: Conditions) -> CheckOutcome:
    if not effects.sent:
        return _NOTHING_LEAVES
    if _only_wraps(effects):
        return None, "The wallet keeps its ether, in another form."
    return within_caps(policy, effects.spent, effects.spend, conditions)


def _fill(effects: Effects) -> int | None:
    """The output, if one token is swapped for one other."""
    return effects.received[0].amount if len(effects.sent) == len(effects.received) == 1 else None


def _fill_slippage_bps(effects: Effects) -> int | None:
    fill, mid_amount_out = _fill(effects), effects.mid_amount_out
    return None if fill is None or mid_amount_out is None else slippage_bps(mid_amount_out, fill)


def _slippage(policy: Policy, effects: Effects) -> CheckOutcome:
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


def _min_output(policy: Policy, effects: Effects) -> CheckOutcome:
    if not effects.sent:
        return _NOTHING_LEAVES
    if _only_pays(effects) or _only_wraps(effects):
        return _NO_TRADE
    fill, floor = _fill(effects), effects.min_amount_out
    if fill is None or floor is None:
        return cannot_tell("a swap with a floor of its own")
    if floor > fill:
        return False, f"Its own floor, {floor}, is above its fill of {fill}, so it would revert."
    # From the fill and rounded down, since that is how a bot works a floor out from its quote.
    least = fill * (BPS - policy.max_slippage_bps) // BPS
    detail = f"Its own floor is {floor}; for a fill of {fill} it must be at least {least}."
    return floor >= least - least // _FLOAT_PRECISION, detail


def is_limited(policy: Policy, approval: Approval) -> bool:
    """Whether its size matters. An approval of zero only takes an allowance back."""
    return approval.amount > 0 and canonical(approval.spender) not in policy.allowances.unlimited_to


def _allowance_life(policy: Policy, given: Approval, now_s: int | None) -> Iterator[CheckOutcome]:
    most_s = policy.allowances.max_life_s
    if given.expires_at_s is None or most_s >= _LAST_EXPIRY_S:
        return
    if now_s is None:
        yield cannot_tell("the chain's time")
    elif (life_s := given.expires_at_s - now_s) > most_s:
        yield False, f"The allowance would last {life_s} s; the limit is {most_s} s."


def _allowance_size(policy: Policy, given: Approval, room: int | None) -> Iterator[CheckOutcome]:
    """An allowance is spending that is promised, so by default it must fit under the caps."""
    if not is_limited(policy, given):
        return
    most = room if policy.allowances.max_worth is None else policy.allowances.max_worth
    if given.amount >= _UNLIMITED:
        yield False, "The allowance is unlimited. Approve only what the trade needs."
    elif not given.worth:
        yield cannot_tell("what the allowance is worth")
    elif most is None:
        yield cannot_tell("what was spent before")
    elif given.worth > most:
        yield False, f"The allowance is worth {given.worth}; the most that it may be is {most}."


def _allowances(policy: Policy, effects: Effects, conditions: Conditions) -> Iterator[CheckOutcome]:
    room = room_left(policy, effects.spent, conditions)
    for given in effects.approvals:
        if given.amount:
            yield listed(given.spender, policy.routers, "spender")
            yield listed(given.token, policy.tokens, "token")
            yield from _allowance_size(policy, given, room)
            yield from _allowance_life(policy, given, conditions.now_s)


def decide_on_effects(policy: Policy, effects: Effects, conditions: Conditions) -> Decision:
    sent = (flow.token for flow in effects.sent)
    outcomes = {
        "token-in": _all_listed(sent, policy.tokens, "token") or _NOTHING_LEAVES,
        "token-out": _token_out(policy, effects),
        "router": _router(policy, effects),
        "recipient": _recipient(policy, effects),
        "amount": _amount(effects),
        "spend-cap": _spend_cap(policy, effects, conditions),
        "balance": (None, "The chain reverts a transaction that overspends."),
        "quote-match": _NO_QUOTE,
        "quote-fresh": _NO_QUOTE,
        "slippage": _slippage(policy, effects),
        "min-output": _min_output(policy, effects),
        "approval": _worst(_allowances(policy, effects, conditions)) or _NO_ALLOWANCE,
    }
    spend = effects.spend if spends(effects) else 0
    return Decision(outcomes, None, _fill_slippage_bps(effects), spend)
