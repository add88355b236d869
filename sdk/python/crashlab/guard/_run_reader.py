"""Facts from a run, through the tools that any agent has."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import TypeVar

from crashlab._errors import CrashlabError
from crashlab._models import TokenDetails
from crashlab._run import Run
from crashlab.guard._addresses import USDG, USDG_DECIMALS
from crashlab.guard._facts import MultiplierChange, Order, Pool, ReadError, Round, TokenState

T = TypeVar("T")

_NO_SUCH_THING = frozenset({"not_found", "no_feed", "no_route"})


def _ask(tool: Callable[..., T], *arguments: object) -> T | None:
    """The tool's reply, or None if the lab answers that there is no such thing."""
    try:
        return tool(*arguments)
    except CrashlabError as error:
        if error.code in _NO_SUCH_THING:
            return None
        raise ReadError(f"The lab did not answer: {error}") from error


class RunReader:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._details: Callable[[str], TokenDetails | None] = cache(
            lambda token: _ask(run.get_token, token)
        )

    def now(self) -> int:
        if not (clock := _ask(self._run.get_clock)):
            raise ReadError("The lab has no clock for this run.")
        return clock.timestamp

    def is_genuine(self, token: str) -> bool:
        return self.state(token).genuine

    def state(self, token: str) -> TokenState:
        details = self._details(token)
        if not (details and details.registered):
            return TokenState(genuine=False)
        return TokenState(
            genuine=True,
            decimals=details.decimals,
            paused=details.paused,
            global_paused=details.global_paused,
            oracle_paused=details.oracle_paused,
            wallet_blocked=details.wallet_blocked,
            transfer_tax_bps=details.transfer_tax_bps,
        )

    def last_round(self, token: str) -> Round | None:
        if not (last := _ask(self._run.get_oracle, token)):
            return None
        return Round(last.feed, Fraction(last.answer, 10**last.decimals), last.updated_at)

    def multiplier_change(self, token: str, since: int) -> MultiplierChange | None:
        details = self._details(token)
        if not (details and details.effective_at and details.effective_at > since):
            return None
        current, after = details.ui_multiplier, details.new_ui_multiplier or 0
        return MultiplierChange(None if current == after else current, after, details.effective_at)

    def pool(self, token: str, address: str | None, order: Order | None) -> Pool | None:
        pool = _ask(self._run.get_pool, token)
        if not pool or address not in (None, pool.pool.lower()):
            return None
        price_usd = Fraction(str(pool.price_usd))
        if not (order and price_usd):
            return Pool(pool.pool, price_usd, empty=not price_usd)
        usd_in = Fraction(str(order.usd_in))
        if order.side == "buy":
            trade = USDG, token, math.ceil(usd_in * 10**USDG_DECIMALS)
        else:
            trade = token, USDG, math.ceil(usd_in / price_usd * 10 ** self.state(token).decimals)
        quote = _ask(self._run.get_quote, *trade)
        if not (quote and quote.amount_out):
            return Pool(pool.pool, price_usd, empty=True)
        return Pool(pool.pool, price_usd, slippage=Fraction(quote.slippage_bps, 10_000))
