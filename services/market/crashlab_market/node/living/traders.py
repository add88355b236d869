"""The other traders, who keep the pools at the timeline's price, and the feed's publisher."""

import math
from collections.abc import Iterator
from fractions import Fraction

from crashlab_evm.abi import Call, call
from crashlab_kit.amounts import BPS
from crashlab_market.backends.anvil.chain import AnvilChain
from crashlab_market.exchanges.pool import Pool
from crashlab_market.exchanges.segment import FEE_SCALE
from crashlab_market.exchanges.ticks import MAX_SQRT_PRICE, MIN_SQRT_PRICE
from crashlab_market.node.living.conditions import liquidity_share, moving_pools
from crashlab_market.stage.timeline import Conditions, Timeline
from crashlab_market.world.view import MarketView
from crashlab_protos.v1.market_pb2 import NodeState


def _target_x96(market: MarketView, timeline: Timeline, pool: Pool, factor: Fraction) -> int:
    is_token0 = market.stage.wrapped(pool.token0) == timeline.token
    target_x96 = math.isqrt(int(pool.sqrt_price_x96**2 * (factor if is_token0 else 1 / factor)))
    return max(MIN_SQRT_PRICE + 1, min(target_x96, MAX_SQRT_PRICE - 1))


def _is_worth_a_trade(pool: Pool, now_x96: int, target_x96: int) -> bool:
    """The dearer a pool's fee, the further its price may drift, as on a real chain."""
    return abs(Fraction(target_x96, now_x96) ** 2 - 1) > Fraction(pool.fee, 4 * FEE_SCALE)


def _round(market: MarketView, timeline: Timeline, elapsed_s: int) -> Iterator[Call]:
    state, token = market.state.timeline, market.stage.token(timeline.token)
    if (feed := token.feed) is None:
        return
    has_published = state.HasField("feed_at_s")
    last_s = state.feed_at_s if has_published else feed.updated_at_s - market.stage.time_s
    change = timeline.price_factor(elapsed_s) / timeline.price_factor(state.feed_at_s) - 1
    is_due = elapsed_s - last_s >= timeline.feed_heartbeat_s
    if is_due or abs(change) * BPS >= timeline.feed_deviation_bps:
        state.feed_at_s = elapsed_s
        answer = int(market.worth_usd(token) * 10**feed.decimals)
        yield call(feed.address, "publish(int256,uint256)", answer, market.stage.time_s + elapsed_s)


async def others_block(
    market: MarketView, chain: AnvilChain, elapsed_s: int, now: Conditions
) -> NodeState.Mined | None:
    """What they do at this time, through `chain`. None if they find nothing to do."""
    timeline, state = market.stage.timeline, market.state.timeline
    assert timeline
    state.priced_at_s, state.wicked = elapsed_s, now.wick != 1
    factor, pools = timeline.price_factor(elapsed_s) * now.wick, moving_pools(market.stage)
    steps, touched = list[Call](), []
    for staged, now_x96 in zip(pools, await chain.sqrt_prices_x96(pools), strict=True):
        exchange, pool = market.stage.exchange(staged), staged.scaled(now.liquidity_share)
        before, count = staged.scaled(liquidity_share(market)), len(steps)
        if before != pool:
            steps += exchange.resize(before, pool, now_x96)
        target_x96 = _target_x96(market, timeline, pool, factor)
        if _is_worth_a_trade(pool, now_x96, target_x96):
            steps += exchange.trade(pool, now_x96, target_x96)
        touched += [pool] * (len(steps) > count)
    state.liquidity_share = "" if now.liquidity_share == 1 else str(now.liquidity_share)
    rounds = list(_round(market, timeline, elapsed_s)) if now.feed_publishes else []
    if not steps + rounds:
        return None
    logs = await chain.mine_others(steps + rounds, touched, [each.to for each in rounds])
    # The tokens' own logs would show only the minting by which these traders pay.
    seen = [log for log in logs if market.stage.find(log.address) is None]
    return NodeState.Mined(by_others=True, succeeded=True, logs=seen)
