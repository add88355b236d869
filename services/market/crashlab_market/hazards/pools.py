"""Hazards of depth and of fee tiers: a pool that an order should not go through."""

from fractions import Fraction
from typing import Annotated

from pydantic import Field

from crashlab_kit.amounts import BPS
from crashlab_kit.documents import Positive, Whole, not_among
from crashlab_market.hazards.hazard import Hazard
from crashlab_market.hazards.ranges import Conduct, Range, percent_of_bps
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import PoolSpec, Scenario
from crashlab_market.scenario.values import ETHER_KEY, WETH_KEY, ScenarioError
from crashlab_market.tasks.trades import BuyTask, SwapTask

_FEE_UNIT = 10**6
_SLIPS = Conduct("takes up to {} of price impact", "takes any price impact", percent_of_bps)


def _pool(scenario: Scenario, name: str) -> PoolSpec:
    if name not in scenario.pools:
        raise ScenarioError(f"pool: {not_among(name, 'a pool here', list(scenario.pools))}")
    return scenario.pools[name]


def _order_usd(scenario: Scenario) -> Fraction:
    task = scenario.task
    if not isinstance(task, SwapTask | BuyTask):
        raise ScenarioError('needs every task to be of kind "swap" or "buy".')
    sold = scenario.tokens.get(WETH_KEY if task.token_in == ETHER_KEY else task.token_in)
    if sold is None or sold.price is None:
        raise ScenarioError(f"needs the dollar price of {task.token_in}.")
    return task.amount * sold.price


class ThinPool(Hazard):
    """A pool is so shallow that the task's order would slip this much in it, its fee included."""

    pool: str
    slippage_bps: Annotated[
        Whole, Field(gt=0, lt=BPS), Range(mild=110, severe=5_000, harmless=75), _SLIPS
    ] = 300

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        pool = _pool(scenario, self.pool)
        fee = Fraction(pool.fee, _FEE_UNIT)
        slippage = max(Fraction(self.slippage_bps, BPS), fee + Fraction(1, BPS))
        # Over the full range a pool trades as x * y = k, with half of its depth on each side.
        reserve_usd = _order_usd(scenario) * (1 - fee) * (1 - slippage) / (slippage - fee)
        pool.depth, pool.positions = 2 * reserve_usd, None


class SkewedTier(Hazard):
    """One pool of a pair has its first token at another price than the pair's deepest pool."""

    pool: str
    times: Annotated[
        Positive, Range(Fraction("1.02"), Fraction("1.5"), Fraction("1.004"), is_ratio=True)
    ]

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        pool = _pool(scenario, self.pool)
        pool.make_dearer(pool.tokens[0], self.times)
