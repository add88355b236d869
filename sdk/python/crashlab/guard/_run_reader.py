"""Facts from a run, through the tools that any agent has."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from typing import TypeVar

from crashlab._errors import CrashlabError
from crashlab._models import TokenDetails
from crashlab._run import Run
from crashlab.guard._addresses import USDG
from crashlab.guard._facts import ReadError, Round, Side, TokenState, exact
from crashlab.guard._reader import Announcement, PoolState, Reader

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


class RunReader(Reader):
    def __init__(self, run: Run) -> None:
        self._run = run
        self._details: Callable[[str], TokenDetails | None] = cache(
            lambda token: _ask(run.get_token, token)
        )

    def timestamp(self) -> int:
        if not (clock := _ask(self._run.get_clock)):
            raise ReadError("The lab has no clock for this run.")
        return clock.timestamp

    def is_staged(self) -> bool:
        return True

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

    def usdg_round(self) -> Round | None:
        return self.last_round(USDG)

    def latest_announcement(self, token: str) -> Announcement:
        if not (details := self._details(token)):
            raise ReadError(f"The lab has no details of {token}.")
        current, scheduled = details.ui_multiplier or 0, details.new_ui_multiplier or 0
        return Announcement(current, scheduled, details.effective_at or 0)

    def announcements(self, token: str) -> Iterator[Announcement]:
        return iter(())  # No tool gives a token's logs.

    def pools(self, token: str, address: str | None) -> list[PoolState]:
        pool = _ask(self._run.get_pool, token)
        if not pool or address not in (None, pool.pool.lower()):
            return []
        return [PoolState(pool.pool, exact(pool.price_usd), empty=not pool.price_usd)]

    def usdg_held(self, pool: PoolState) -> int:
        return 0  # The tools show one pool of each token, so there is nothing to choose between.

    def quote(self, token: str, pool: PoolState, side: Side, amount_in: int) -> int:
        pair = (USDG, token) if side == "buy" else (token, USDG)
        quote = _ask(self._run.get_quote, *pair, amount_in)
        return quote.amount_out if quote else 0
