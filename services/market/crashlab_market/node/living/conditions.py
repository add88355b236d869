"""What the timeline and the hazards make of a moment."""

from dataclasses import replace
from fractions import Fraction

from crashlab_market.exchanges.pool import Pool
from crashlab_market.stage.model import Stage
from crashlab_market.stage.timeline import Conditions
from crashlab_market.world.view import MarketView


def conditions_at(market: MarketView, elapsed_s: int) -> tuple[Conditions, list[str]]:
    """The market's conditions at that second, and the names of the hazards at work then."""
    stage, at_work = market.stage, []
    assert stage.timeline
    conditions = Conditions(int(stage.chain.base_fee_wei * stage.timeline.fee_factor(elapsed_s)))
    for name, hazard in market.staging.hazards.items():
        before = conditions
        conditions = hazard.conditions(before, stage, elapsed_s, market.state.hazards[name])
        at_work += [name] * (conditions != before)
    return conditions, at_work


def moving_pools(stage: Stage) -> list[Pool]:
    """Those of the token whose price moves."""
    assert stage.timeline
    token = stage.timeline.token
    return [p for p in stage.pools if token in (stage.wrapped(p.token0), stage.wrapped(p.token1))]


def liquidity_share(market: MarketView) -> Fraction:
    return Fraction(market.state.timeline.liquidity_share or 1)


def with_present_pools(market: MarketView) -> MarketView:
    """The same market, whose stage has the liquidity that is in the pools now."""
    if (share := liquidity_share(market)) == 1:
        return market
    moving = moving_pools(market.stage)
    pools = tuple(p.scaled(share) if p in moving else p for p in market.stage.pools)
    staging = replace(market.staging, stage=replace(market.stage, pools=pools))
    return replace(market, staging=staging)
