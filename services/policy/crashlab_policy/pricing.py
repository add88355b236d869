"""What amounts are worth by a policy's feeds. A token with no sound price has no worth at all."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction

from crashlab_kit.text import quoted
from crashlab_policy.model import CheckOutcome, Conditions, Feed, canonical

MICROS = 10**6
"""Caps count millionths of a dollar."""


class _Unpriced(Exception):
    """Its text ends a sentence about the token."""


def _rate(token: str, feeds: Mapping[str, Feed], conditions: Conditions) -> Fraction:
    """Millionths of a dollar for one base unit."""
    feed, price = feeds.get(token), conditions.prices.get(token)
    if feed is None:
        raise _Unpriced("the policy names no feed for it")
    if price is None or not (usd_e18 := feed.fixed_usd_e18 or price.usd_e18):
        raise _Unpriced("its feed gave no price")
    if feed.fixed_usd_e18 is None:
        if conditions.now_s is None or price.updated_at_s > conditions.now_s:
            raise _Unpriced("its feed's round is not dated before the present")
        if (age_s := conditions.now_s - price.updated_at_s) > feed.max_age_s:
            raise _Unpriced(f"its feed's round is {age_s} s old; the limit is {feed.max_age_s} s")
    return Fraction(usd_e18 * MICROS, 10 ** (18 + price.token_decimals))


class Pricing:
    """The prices of the tokens that one decision needs."""

    def __init__(
        self, tokens: Iterable[str], feeds: Mapping[str, Feed], conditions: Conditions
    ) -> None:
        self._rates: dict[str, Fraction] = {}
        self._problems: list[str] = []
        for token in map(canonical, tokens):
            try:
                self._rates[token] = _rate(token, feeds, conditions)
            except _Unpriced as why:
                self._problems.append(f"{quoted(token)} cannot be priced: {why}.")

    @property
    def outcome(self) -> CheckOutcome:
        if self._problems:
            return False, self._problems[0]
        return (True, "Each token has a price.") if self._rates else (None, "Nothing needs one.")

    def worth(self, token: str, amount: int | None) -> int | None:
        """Rounded up, so that dust is never free."""
        rate = self._rates.get(canonical(token))
        return None if rate is None or amount is None else math.ceil(amount * rate)

    def mid_amount_out(self, token_in: str, amount_in: int | None, token_out: str) -> int | None:
        sold, bought = self._rates.get(canonical(token_in)), self._rates.get(canonical(token_out))
        if sold is None or bought is None or amount_in is None:
            return None
        return math.floor(amount_in * sold / bought)
