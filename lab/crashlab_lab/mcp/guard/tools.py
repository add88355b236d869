"""The guard's calls as tools. A class is a tool: its description, its arguments and its work."""

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, model_validator
from pydantic.alias_generators import to_camel

from crashlab.guard import (
    MAX_PREMIUM_PCT,
    MAX_SLIPPAGE_PCT,
    Decision,
    Guard,
    Identity,
    MarketState,
    Valuation,
)

Moment = Annotated[
    StrictFloat | None,
    Field(description="Leave it out: the guard knows the time. Unix seconds, never in the past."),
]
Digits = Annotated[str, Field(pattern="^[0-9]{1,78}$")]


class GuardTool(BaseModel):
    # A misspelt limit must not pass for the default.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")

    token: str = Field(description="The token's address.")

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, arguments: dict[str, object]) -> dict[str, object]:
        return {name: value for name, value in arguments.items() if value is not None}

    @abstractmethod
    def ask(self, guard: Guard) -> BaseModel: ...


class CheckIdentity(GuardTool):
    """Whether the issuer made this stock token. A name, a symbol or an interface proves nothing."""

    def ask(self, guard: Guard) -> Identity:
        return guard.check_identity(self.token)


class ReadMarketState(GuardTool):
    """The trading session, the age of the token's price feed, and whether anything is paused."""

    now_sec: Moment = None

    def ask(self, guard: Guard) -> MarketState:
        return guard.market_state(self.token, self.now_sec)


class PreTrade(GuardTool):
    """Call before each trade of a stock token, and trade only if `allow` is true.

    The answer holds for the pool in `evidence.pool` alone.
    """

    pool: str | None = Field(
        None,
        description="The token's Uniswap v3 pool with USDG. By default, the one that gives most.",
    )
    usd_in: StrictFloat = Field(description="The size of the order in US dollars.")
    side: Literal["buy", "sell"]
    max_premium_pct: StrictFloat = Field(
        MAX_PREMIUM_PCT,
        description="How far the pool's price may be worse than the feed's, in percent.",
    )
    max_slippage_pct: StrictFloat = Field(
        MAX_SLIPPAGE_PCT,
        description="How much of the order fee and price impact may take, in percent.",
    )
    max_cost_pct: StrictFloat | None = Field(
        None, description="The limit for both together. By default, the larger of their limits."
    )
    now: Moment = None

    def ask(self, guard: Guard) -> Decision:
        order = self.token, self.pool, self.usd_in, self.side, self.max_premium_pct, self.now
        return guard.pre_trade(
            *order, max_slippage_pct=self.max_slippage_pct, max_cost_pct=self.max_cost_pct
        )


class PositionValue(GuardTool):
    """What a balance of a stock token is worth in US dollars, by its price feed."""

    balance: Digits | StrictInt = Field(
        description="Base units as balanceOf gives them, not balanceOfUI, as a string of digits."
    )

    def ask(self, guard: Guard) -> Valuation:
        return guard.position_value(self.token, int(self.balance))


TOOLS: dict[str, type[GuardTool]] = {
    "revers_check_identity": CheckIdentity,
    "revers_market_state": ReadMarketState,
    "revers_pretrade": PreTrade,
    "revers_position_value": PositionValue,
}
