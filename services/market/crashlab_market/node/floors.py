"""A transaction's true floor, found as an attacker would: by moving prices ahead of it."""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from crashlab_evm.execution import Execution, Trade
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.hazards.hazard import Exit
from crashlab_market.hazards.rivals import price_that_leaves
from crashlab_market.node.errors import past_limit
from crashlab_market.node.limits import MAX_TRIALS_GAS
from crashlab_market.stage.model import Stage

_STEPS = 10**6
"""The search ends within a hundredth of a basis point, on the side at which it still trades."""
_MAX_TRIED_EXITS = 4
_TOO_MANY_TRIALS = (
    "this swap uses too much gas for the lab to find its floor by trial. "
    "Give the router a minimum output"
)

TradeOn = Callable[[AnvilChain], Awaitable[Trade | None]]


class Floor(NamedTuple):
    amount_out: int | None
    """The least that the transaction would accept, for the input that it pays undisturbed."""
    exits: tuple[Exit, ...] = ()


def exits_of(stage: Stage, execution: Execution) -> list[Exit]:
    """The pools that really paid out what it bought, largest first, each with what it gave."""
    if (trade := execution.trade) is None:
        return []
    exits, wrapped = [], stage.chain.wrapped
    for pool in stage.pools:
        exchange, gained = stage.exchange(pool), Counter[str]()
        for amounts in filter(None, (exchange.swapped_in(pool, log) for log in execution.logs)):
            gained.update(dict(zip((pool.token0, pool.token1), amounts, strict=True)))
        for token_in, amount_in in (+gained).items():
            token_out = pool.other(token_in)
            if wrapped(token_out) == wrapped(trade.token_out) and gained[token_out] < 0:
                exits.append(Exit(pool, token_in, amount_in, -gained[token_out]))
    return sorted(exits, key=lambda each: -each.min_amount_out)


async def _pushed(stage: Stage, chain: AnvilChain, way_out: Exit, amount_out: int) -> AnvilChain:
    trial = chain.for_trial()
    await trial.move_prices(
        {way_out.pool: await price_that_leaves(stage, trial, way_out, amount_out)}
    )
    return trial


async def tried_floor(
    stage: Stage, chain: AnvilChain, alone: Execution, exits: list[Exit], trade_on: TradeOn
) -> Floor:
    """Each pool in turn is pushed as far as the transaction still trades, and is left there."""
    assert alone.trade
    paid, worst = alone.trade.amount_in, alone.trade.amount_out
    stated, total = alone.stated_floor, sum(each.min_amount_out for each in exits)
    floored, trials_left = [], MAX_TRIALS_GAS // alone.frame.gas_used
    for way_out in exits[:_MAX_TRIED_EXITS]:
        holds_at, fails_at, furthest = way_out.min_amount_out, -1, chain
        step, share = max(1, holds_at // _STEPS), (stated or 0) * holds_at // total
        # Most have no floor or the one that they state, and need no search.
        guesses = [0, share, share - step]
        while holds_at - fails_at > step:
            target = guesses.pop(0) if guesses else (holds_at + fails_at) // 2
            if not fails_at < target < holds_at:
                continue
            # To stop early would credit the swap with a higher floor than it has.
            if (trials_left := trials_left - 1) < 0:
                raise past_limit(_TOO_MANY_TRIALS)
            trial = await _pushed(stage, chain, way_out, target)
            if trade := await trade_on(trial):
                holds_at, furthest = target, trial
                worst = min(worst, trade.amount_out * paid // trade.amount_in)
            else:
                fails_at = target
        floored.append(way_out._replace(min_amount_out=holds_at))
        chain = furthest
    has_floor = any(each.min_amount_out for each in floored)
    return Floor(worst if has_floor else 0, tuple(floored))
