"""The guard: it checks its arguments, reads the facts and hands them to the rules."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from crashlab._run import Run
from crashlab.guard import _rules as rules
from crashlab.guard._addresses import KNOWN_FEEDS, STOCK_FACTORY, address
from crashlab.guard._answers import Decision, FairValue, Identity, MarketState, Valuation
from crashlab.guard._clock import Clock, clock_for, present, seconds
from crashlab.guard._facts import Facts, Order, Side
from crashlab.guard._limits import MAX_PREMIUM_PCT, MAX_SLIPPAGE_PCT
from crashlab.guard._multiplier import change_since
from crashlab.guard._pools import best_pool
from crashlab.guard._reader import Reader
from crashlab.guard._run_reader import RunReader
from crashlab.guard._sessions import POLICIES, SessionPolicy

if TYPE_CHECKING:
    from web3 import Web3


class Guard:
    """Made by create_guard. Each call reads afresh, and raises ReadError if it cannot."""

    def __init__(
        self, look: Callable[[], Reader], policy: SessionPolicy, clock: Clock | None
    ) -> None:
        self._look = look
        self._policy = policy
        self._clock = clock

    def check_identity(self, token: str) -> Identity:
        """Whether the issuer's factory made the token. Its name and interface prove nothing."""
        token = address("token", token)
        return rules.identity(self._look().is_genuine(token))

    def market_state(self, token: str, now: float | None = None) -> MarketState:
        """The session, the feed's age and the pauses."""
        return rules.market_state(self._facts(token, None, now=now), self._policy)

    def fair_value(self, token: str, pool: str | None = None) -> FairValue:
        """The feed's price and the pool's, for one raw token."""
        return rules.fair_value(self._facts(token, pool))

    def pre_trade(
        self,
        token: str,
        pool: str | None,
        usd_in: float,
        side: Side,
        max_premium_pct: float = MAX_PREMIUM_PCT,
        now: float | None = None,
        *,
        max_slippage_pct: float = MAX_SLIPPAGE_PCT,
        max_cost_pct: float | None = None,
    ) -> Decision:
        """Whether to trade this many dollars' worth in the pool, or in the one that gives most."""
        order = Order(usd_in, side, max_premium_pct, max_slippage_pct, max_cost_pct)
        return rules.decide(self._facts(token, pool, order, now), order, self._policy)

    def position_value(self, token: str, balance: int, now: float | None = None) -> Valuation:
        """What a raw balance is worth: base units as `balanceOf` gives them, not `balanceOfUI`."""
        if not (isinstance(balance, int) and 0 <= balance < 2**256):
            raise ValueError(f"balance must be a whole number of base units, not {balance!r:.90}.")
        return rules.appraise(self._facts(token, None, now=now), balance, self._policy)

    def _facts(
        self, token: str, pool: str | None, order: Order | None = None, now: float | None = None
    ) -> Facts:
        token = address("token", token)
        pool = None if pool is None else address("pool", pool)
        now = None if now is None else seconds("now", now)
        reader = self._look()
        market_time = reader.timestamp()
        clock = clock_for(reader, market_time, self._clock)
        now = present(clock(), now)
        state = reader.state(token)
        last_round = reader.last_round(token) if state.genuine else None
        change = change_since(reader, token, last_round.updated_at, now) if last_round else None
        facts = Facts(now, state, last_round, change, usdg_round=reader.usdg_round())
        best = best_pool(reader, facts, token, pool, order)
        now = max(now, clock())  # A slow node's facts have aged while they were read.
        return replace(facts, now=now, pool=best, node_lag_sec=now - market_time)


def create_guard(
    client: "Web3 | Run",
    registry: str = STOCK_FACTORY,
    session: Literal["exchange", "feed"] | SessionPolicy = "exchange",
    *,
    feeds: Mapping[str, str] | None = None,
    wallet: str | None = None,
    clock: Clock | None = None,
) -> Guard:
    """A guard that reads a chain through web3, or a run through its tools.

    `registry` is the issuer's token factory, `feeds` adds to the known map of token to feed, and
    `wallet`, by default the client's default account, is looked up in the issuer's blocklist.
    A run knows all three for itself.

    `clock` gives Unix seconds. By default it is this machine's, except in a run and on chain 31337,
    whose time is staged.
    """
    policy = session if isinstance(session, SessionPolicy) else POLICIES.get(session)
    if policy is None:
        raise ValueError(f"session must be 'exchange', 'feed' or a SessionPolicy, not {session!r}.")
    if isinstance(client, Run):
        return Guard(partial(RunReader, client), policy, clock)

    from web3 import Web3  # It takes a second to load, and a run has no need of it.

    from crashlab.guard._chain_reader import ChainReader

    if not isinstance(client, Web3):
        raise TypeError(f"client must be a Web3 or a Run, not {type(client).__name__}.")
    account = wallet or client.eth.default_account
    look = partial(
        ChainReader,
        client,
        address("registry", registry),
        {
            address("A token in feeds", token): address("A feed in feeds", feed)
            for token, feed in {**KNOWN_FEEDS, **(feeds or {})}.items()
        },
        address("wallet", account) if account else None,
    )
    return Guard(look, policy, clock)
