"""The caps on spending: for one transaction, over rolling periods, and in all."""

from typing import NamedTuple

from crashlab_policy.model import CheckOutcome, Conditions, Policy, cannot_tell

NO_CAP = 2**255 - 1
"""The total cap of a policy that has only rolling ones."""


class _Cap(NamedTuple):
    scope: str
    """Follows the word "spending" in a sentence."""
    most: int
    spent: int | None


def _tightest(policy: Policy, spent: int | None, conditions: Conditions) -> _Cap:
    """One whose spending is unknown comes first."""
    total = _Cap("", policy.spend_cap, spent)
    if not policy.rolling_caps and policy.transaction_cap is None:
        return total
    others = [
        _Cap(f" within {period_s} s", most, conditions.spent_within.get(period_s))
        for period_s, most in policy.rolling_caps.items()
    ]
    if policy.transaction_cap is not None:
        others.append(_Cap(" in one transaction", policy.transaction_cap, 0))
    return min(total, *others, key=_looseness)


def _looseness(cap: _Cap) -> tuple[bool, int]:
    return cap.spent is not None, cap.most - (cap.spent or 0)


def room_left(policy: Policy, spent: int | None, conditions: Conditions) -> int | None:
    """The most that one transaction could spend now."""
    cap = _tightest(policy, spent, conditions)
    return None if cap.spent is None else max(0, cap.most - cap.spent)


def within_caps(
    policy: Policy, spent: int | None, spend: int | None, conditions: Conditions
) -> CheckOutcome:
    """For an action in which something leaves the wallet."""
    if spend is None:
        return cannot_tell("what this would spend")
    if spend == 0:
        return False, "Something leaves the wallet, so the spend cannot be 0. Round it up."
    cap = _tightest(policy, spent, conditions)
    if cap.spent is None:
        return cannot_tell(f"what was spent before{cap.scope}")
    total = cap.spent + spend
    return total <= cap.most, f"Spending{cap.scope} would total {total}; the cap is {cap.most}."
