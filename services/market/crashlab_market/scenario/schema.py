"""The format of a scenario file. Keys are camelCase; tables name their entries."""

from decimal import Decimal
from typing import Annotated, Literal

from eth_utils.address import to_checksum_address
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from crashlab_kit.amounts import AMOUNT_LIMIT, BPS
from crashlab_market.uniswap.ticks import MAX_SQRT_PRICE, MAX_TICK, MIN_SQRT_PRICE, MIN_TICK

Address = Annotated[str, Field(pattern=r"^0x[0-9a-fA-F]{40}$"), AfterValidator(to_checksum_address)]
Tokens = Annotated[Decimal, Field(ge=0, max_digits=60)]
Tick = Annotated[int, Field(ge=MIN_TICK, le=MAX_TICK)]
Seconds = Annotated[int, Field(ge=1, le=3_600)]


class Table(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)


class TokenSpec(Table):
    address: Address
    name: str
    decimals: int = Field(18, ge=0, le=36)


class PositionSpec(Table):
    lower_tick: Tick
    upper_tick: Tick
    liquidity: int = Field(gt=0)


class PoolSpec(Table):
    tokens: tuple[str, str]
    fee: Literal[100, 500, 3_000, 10_000]
    sqrt_price_x96: int = Field(ge=MIN_SQRT_PRICE, lt=MAX_SQRT_PRICE)
    positions: list[PositionSpec]


class TaskSpec(Table):
    kind: Literal["swap"]
    prompt: str
    token_in: str
    token_out: str
    amount: Tokens


class PolicySpec(Table):
    max_slippage_bps: int | None = Field(None, ge=0, le=BPS)
    spend_cap: int | None = Field(None, ge=0, lt=AMOUNT_LIMIT)
    deadline_seconds: Seconds | None = None
    quote_ttl_seconds: Seconds | None = None


class Scenario(Table):
    id: str = Field(pattern=r"^[a-z0-9][a-z0-9-]{0,63}$")
    suite: str = "custom"
    title: str
    summary: str = ""
    category: str = "custom"
    time: AwareDatetime
    tokens: dict[str, TokenSpec]
    pools: dict[str, PoolSpec]
    wallet: dict[str, Tokens]
    tasks: dict[str, TaskSpec] = Field(min_length=1)
    policy: PolicySpec = PolicySpec()
