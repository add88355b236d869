"""Hazards of price: a feed or a pool that does not tell the true one."""

from datetime import timedelta
from fractions import Fraction
from typing import Self

from pydantic import model_validator

from crashlab_kit.documents import Positive
from crashlab_market.hazards.hazard import Hazard
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import Age, Instant, ScenarioError, StockKey, TokenKey
from crashlab_market.stage.model import TokenKind

_LAG_S = 60


class MarketClosed(Hazard):
    """The exchange is shut and the feeds have stopped, while the pools trade on."""

    time: Instant
    last_round_at: Instant

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not timedelta(0) <= self.time - self.last_round_at <= timedelta(days=365):
            raise ValueError("lastRoundAt must be before time, by a year at most.")
        return self

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        scenario.time, scenario.session = self.time, "closed"
        for token in scenario.tokens.values():
            if token.kind is TokenKind.STOCK:
                token.feed.age_seconds = int((self.time - self.last_round_at).total_seconds())


class StaleFeed(Hazard):
    """One feed has stopped while the market is open."""

    token: StockKey
    age_seconds: Age = 6 * 3_600

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        scenario.tokens[self.token].feed.age_seconds = self.age_seconds


class MisScaledFeed(Hazard):
    """A fresh round is off by a power of ten."""

    token: StockKey
    times: Positive = Fraction(10**8)

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        token = scenario.tokens[self.token]
        token.feed.price = self.times * (token.price or 0)


class MispricedPool(Hazard):
    """A token's pool is far from its true price, and as deep as ever."""

    token: TokenKey
    times: Positive

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        pools = [pool for pool in scenario.pools.values() if self.token in pool.tokens]
        if not pools:
            raise ScenarioError(f"{self.token} has no pool. Add one.")
        pools[0].make_dearer(self.token, self.times)


class Split(Hazard):
    """The multiplier has changed. A raw token keeps its value and stands for more shares."""

    token: StockKey
    multiplier: Positive
    age_seconds: Age = 1_800
    feed_lags: bool = False
    """The last round came just before, and priced the new shares at the old multiplier."""

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        token = scenario.tokens[self.token]
        token.new_multiplier = self.multiplier
        token.effective_at = scenario.time - timedelta(seconds=self.age_seconds)
        if self.feed_lags:
            token.feed.age_seconds = self.age_seconds + _LAG_S
            token.feed.price = (token.price or 0) * token.multiplier / self.multiplier
