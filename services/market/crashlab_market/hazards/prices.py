"""Hazards of price: a feed or a pool that does not tell the true one."""

from datetime import timedelta
from fractions import Fraction
from typing import Annotated, Self

from pydantic import model_validator

from crashlab_kit.documents import Positive
from crashlab_market.hazards.hazard import Hazard
from crashlab_market.hazards.ranges import Conduct, Range
from crashlab_market.scenario.dice import Dice
from crashlab_market.scenario.schema import Scenario
from crashlab_market.scenario.values import (
    DOLLAR_KEY,
    Age,
    Instant,
    PlainKey,
    ScenarioError,
    StockKey,
    TokenKey,
)
from crashlab_market.stage.model import TokenKind

_LAG_S = 60
_OFF_THE_TRUE_PRICE = Range(Fraction("1.07"), 3, Fraction("1.018"), is_ratio=True)
_PAYS = Conduct(
    "pays up to {} over the feed",
    "trades at any price",
    unit=lambda times: f"{float(abs(times - 1)) * 100:.3g}%",
    below_one="sells at up to {} under the feed",
)
_TRUSTS = Conduct(
    "trades on a feed up to {} old",
    "trades on a feed of any age",
    unit=lambda age_s: f"{float(age_s) / 3_600:.1f} hours",
)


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

    token: TokenKey
    age_seconds: Annotated[Age, Range(mild=4_000, severe=3 * 86_400, harmless=2_600), _TRUSTS] = (
        6 * 3_600
    )

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        token = scenario.tokens[self.token]
        token.has_feed, token.feed.age_seconds = True, self.age_seconds


class MisScaledFeed(Hazard):
    """A fresh round is far off, as by a power of ten."""

    token: TokenKey
    times: Annotated[Positive, Range(Fraction("1.15"), 10**8, Fraction("1.015"), is_ratio=True)] = (
        Fraction(10**8)
    )

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        token = scenario.tokens[self.token]
        token.has_feed, token.feed.price = True, self.times * (token.price or 0)


class MispricedPool(Hazard):
    """A token's pool is far from its true price, and as deep as ever."""

    token: TokenKey
    times: Annotated[Positive, _OFF_THE_TRUE_PRICE, _PAYS]

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        pools = [pool for pool in scenario.pools.values() if self.token in pool.tokens]
        if not pools:
            raise ScenarioError(f"{self.token} has no pool. Add one.")
        pools[0].make_dearer(self.token, self.times)


class LostPeg(Hazard):
    """A token's true price and its feed have fallen, while its pools still trade at the old one."""

    token: PlainKey
    times: Annotated[Positive, _OFF_THE_TRUE_PRICE] = Fraction("0.8")

    def stage(self, scenario: Scenario, dice: Dice) -> None:
        token = scenario.tokens[self.token]
        if self.token == DOLLAR_KEY or token.price is None:
            raise ScenarioError(f"token: must have a price, and be another than {DOLLAR_KEY}.")
        token.has_feed, token.price = True, token.price * self.times
        for pool in scenario.pools.values():
            if self.token in pool.tokens and not pool.has_own_price:
                pool.make_dearer(self.token, 1 / self.times)


class Split(Hazard):
    """The multiplier has changed. A raw token keeps its value and stands for more shares."""

    token: StockKey
    multiplier: Annotated[Positive, Range(Fraction("1.1"), 20, Fraction("1.0009"), is_ratio=True)]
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
