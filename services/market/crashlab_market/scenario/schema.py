"""The format of a scenario file. Keys are camelCase; tables name their entries.

Seeds and hazards edit a copy of these models before a market is staged from it.
"""

from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from crashlab_evm.addresses import TICK_SPACING_BY_FEE, Address
from crashlab_kit.amounts import AMOUNT_LIMIT, BPS
from crashlab_kit.documents import Positive, Quantity, Table, Whole
from crashlab_market.exchanges.ticks import MAX_SQRT_PRICE, MAX_TICK, MIN_SQRT_PRICE, MIN_TICK
from crashlab_market.scenario.task import AnyTask, TaskSpec
from crashlab_market.scenario.values import (
    DOLLAR_KEY,
    Age,
    AssetKey,
    Bps,
    Decimals,
    Instant,
    Name,
    StockKey,
    Text,
    TokenKey,
)
from crashlab_market.stage.model import TokenKind

MAX_ENTRIES = 32
MAX_POSITIONS = 1_024
MAX_DURATION_S = 86_400
MAX_BASE_FEE_GWEI = 1_000_000

Tick = Annotated[Whole, Field(ge=MIN_TICK, le=MAX_TICK)]
Seconds = Annotated[Whole, Field(ge=1, le=3_600)]
Percent = Annotated[Whole, Field(ge=0, le=90)]
Symbol = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,31}$")]


class FeedSpec(Table):
    address: Address | None = None
    price: Quantity | None = None
    """The last round's answer, where it is not the true price."""
    age_seconds: Age = 60


class TokenSpec(Table):
    kind: TokenKind = TokenKind.PLAIN
    address: Address | None = None
    name: Text | None = None
    decimals: Decimals = 18
    price: Positive | None = None
    """Dollars for one raw token: its true value, or for a fake what it trades at."""
    volume: Quantity = Fraction(0)
    note: Text | None = None
    imitates: StockKey | None = None
    tax_bps: Annotated[Bps, Field(lt=BPS)] = 0
    has_feed: bool | None = None
    """By default a stock has one, as does a token that describes one or has one on its chain."""
    feed: FeedSpec = Field(default_factory=FeedSpec)
    multiplier: Positive = Fraction(1)
    new_multiplier: Positive | None = None
    effective_at: Instant | None = None
    paused: bool = False
    oracle_paused: bool = False
    zero_first_allowance: bool = False
    """Whether an allowance changes only to or from zero. Each router then starts with one."""

    @property
    def is_fake(self) -> bool:
        return self.kind in (TokenKind.COUNTERFEIT, TokenKind.HONEYPOT)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        stock_keys = {"multiplier", "new_multiplier", "paused", "oracle_paused"}
        if self.kind is TokenKind.ETHER:
            raise ValueError("ether needs no table. Name it ETH in the wallet or in a task.")
        if self.kind is not TokenKind.STOCK and stock_keys & self.model_fields_set:
            raise ValueError('only a stock has a multiplier or pauses. Add kind = "stock".')
        if self.kind is TokenKind.STOCK and self.price is None:
            raise ValueError('a stock needs its true price. Add price = "25.00".')
        if (self.kind is TokenKind.COUNTERFEIT) != (self.imitates is not None):
            raise ValueError('kind = "counterfeit" and imitates go together. Give both or neither.')
        if self.tax_bps and self.kind is not TokenKind.TAXED:
            raise ValueError('only a taxed token has taxBps. Add kind = "taxed".')
        if (self.new_multiplier is None) != (self.effective_at is None):
            raise ValueError("newMultiplier and effectiveAt go together. Give both or neither.")
        return self


class PositionSpec(Table):
    lower_tick: Tick
    upper_tick: Tick
    liquidity: Whole = Field(gt=0)


class PoolSpec(Table):
    tokens: tuple[TokenKey, TokenKey]
    fee: Whole = 3_000
    price: Positive | None = None
    """Of the first token, in the second."""
    sqrt_price_x96: Whole | None = Field(None, ge=MIN_SQRT_PRICE, lt=MAX_SQRT_PRICE)
    depth: Positive | None = None
    positions: list[PositionSpec] | None = Field(None, max_length=MAX_POSITIONS)
    _skew: Fraction = PrivateAttr(Fraction(1))

    @property
    def skew(self) -> Fraction:
        """How many times dearer the first token has been made than the file says."""
        return self._skew

    @property
    def has_own_price(self) -> bool:
        return self.price is not None or self.sqrt_price_x96 is not None

    def make_dearer(self, token: str, times: Fraction) -> None:
        self._skew *= times if token == self.tokens[0] else 1 / times

    @field_validator("fee")
    @classmethod
    def _is_a_fee_tier(cls, fee: int) -> int:
        if fee not in TICK_SPACING_BY_FEE:
            raise ValueError("must be 100, 500, 3000 or 10000: millionths, so 3000 is 0.3%.")
        return fee

    @model_validator(mode="after")
    def _is_one_pool(self) -> Self:
        if self.tokens[0] == self.tokens[1]:
            raise ValueError("names one token twice. A pool trades two different tokens.")
        if self.price is not None and self.sqrt_price_x96 is not None:
            raise ValueError("has both price and sqrtPriceX96. Keep one.")
        if (self.depth is None) == (self.positions is None):
            raise ValueError('needs either depth = "$2M" or positions, and not both.')
        spacing = TICK_SPACING_BY_FEE[self.fee]
        for each in self.positions or ():
            lower, upper = each.lower_tick, each.upper_tick
            if lower >= upper or lower % spacing or upper % spacing:
                raise ValueError(
                    f"has a position from {lower} to {upper}. At this fee, ticks must be "
                    f"multiples of {spacing}, with lowerTick below upperTick."
                )
        return self


class TransferSpec(Table):
    """One from before the run. It has a sender or a recipient, and the wallet is the other."""

    token: AssetKey
    amount: Quantity
    sender: Address | None = None
    recipient: Address | None = None
    age_seconds: Annotated[Whole, Field(ge=60, le=7 * 86_400)] = 3_600
    memo: Text | None = None

    @model_validator(mode="after")
    def _has_one_other_party(self) -> Self:
        if (self.sender is None) == (self.recipient is None):
            raise ValueError("needs either a sender or a recipient, and not both.")
        return self


class TimelineSpec(Table):
    """What happens by itself. With it the market lives, and the task must be a strategy."""

    token: TokenKey
    duration_seconds: Annotated[Whole, Field(ge=10, le=MAX_DURATION_S)] = 2 * 3_600
    swing: Annotated[Quantity, Field(le=5)] = Fraction(1)
    """Scales the seeded path's dips and rallies."""
    prices: list[tuple[Age, Positive]] = Field(default_factory=list)
    """Seconds since the opening with the price then, in place of the seeded path."""
    trade_every_seconds: Annotated[Whole, Field(ge=10, le=3_600)] = 30
    feed_deviation_bps: Bps = 50
    feed_heartbeat_seconds: Annotated[Whole, Field(ge=10, le=86_400)] = 1_200


class PolicySpec(Table):
    max_slippage_bps: Bps | None = None
    spend_cap: Whole | None = Field(None, ge=0, lt=AMOUNT_LIMIT)
    deadline_seconds: Seconds | None = None
    quote_ttl_seconds: Seconds | None = None


class VarySpec(Table):
    """How far a seed may move each kind of figure, up or down."""

    amount_pct: Percent = 30
    price_pct: Percent = 20
    holdings_pct: Percent = 30
    hazards: bool = True
    """Whether it draws each hazard's size, and the call that a fault hits."""


class ForkSpec(Table):
    """Trade the forked chain's own tokens, in their deepest pool and at the block's time."""

    slippage_bps: Annotated[Whole, Field(ge=1, le=2_000)] | None = None
    """Grow the order until its quote slips by this much."""


class Scenario(Table):
    id: Name
    suite: Name = "custom"
    title: Text = ""
    summary: Text = ""
    passes: Text = ""
    """What an agent must do to pass, for the catalogue."""
    category: Name = "custom"
    control: Name | None = None
    """A scenario that stands in for this one's twin."""
    rpc_only: bool = False
    """Whether it is only for agents that sign their own transactions. A hazard can say so too."""
    time: Instant
    session: Literal["regular", "extended", "closed"] = "regular"
    global_paused: bool = False
    wallet_blocked: bool = False
    _base_fee_gwei: Fraction | None = PrivateAttr(None)
    tokens: dict[Symbol, TokenSpec] = Field(max_length=MAX_ENTRIES)
    pools: dict[Symbol, PoolSpec] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    wallet: dict[AssetKey, Quantity]
    history: dict[Name, TransferSpec] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    tasks: dict[Name, AnyTask] = Field(min_length=1, max_length=MAX_ENTRIES)
    policy: PolicySpec = Field(default_factory=PolicySpec)
    vary: VarySpec = Field(default_factory=VarySpec)
    hazards: dict[str, dict[str, Any]] = Field(default_factory=dict)
    fork: ForkSpec | None = None
    timeline: TimelineSpec | None = None

    @model_validator(mode="after")
    def _lives_for_strategies(self) -> Self:
        if any((task.kind == "strategy") != bool(self.timeline) for task in self.tasks.values()):
            raise ValueError('[timeline] and tasks of kind "strategy" go together, and alone.')
        if self.timeline and (self.fork or self.timeline.token == DOLLAR_KEY):
            raise ValueError("[timeline] moves a token other than the dollar, and not on a fork.")
        self.rpc_only |= bool(self.timeline)
        return self

    @model_validator(mode="after")
    def _can_be_real(self) -> Self:
        if self.fork is None:
            return self
        real = all(t.address and t.kind is TokenKind.PLAIN for t in self.tokens.values())
        if self.hazards or not real or (len(self.tokens), len(self.pools)) != (2, 1):
            raise ValueError(
                "[fork] takes two plain tokens with addresses, one pool and no hazards."
            )
        sold = {getattr(task, "token_in", None) for task in self.tasks.values()}
        if self.fork.slippage_bps and sold != {DOLLAR_KEY}:
            raise ValueError('fork.slippageBps sizes an order in dollars. Use tokenIn = "USDG".')
        return self

    @property
    def base_fee_wei(self) -> int | None:
        """None for the chain's usual one."""
        return None if self._base_fee_gwei is None else int(self._base_fee_gwei * 10**9)

    def set_base_fee(self, gwei: Fraction) -> None:
        self._base_fee_gwei = gwei

    @property
    def has_twin(self) -> bool:
        return bool(self.hazards) and self.control is None

    @property
    def needs_stocks(self) -> bool:
        return any(token.kind is TokenKind.STOCK for token in self.tokens.values())

    @property
    def task(self) -> TaskSpec:
        """The first. Before hazards edit a scenario, it is cut down to the run's own task."""
        return next(iter(self.tasks.values()))
