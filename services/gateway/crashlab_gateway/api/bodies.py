"""Request bodies. Only their shape is judged here; what the values mean is for the services."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator
from pydantic.alias_generators import to_camel

from crashlab_gateway.api.values import Address, Amount, AsSent, Prose, Text, Units, Whole
from crashlab_kit.text import quoted

Count = Annotated[int, Field(ge=0, lt=2**32), Whole]
Seconds = Annotated[int, Field(ge=1, le=3_600), Whole]


class Body(BaseModel):
    """Its fields have the names of the message that it becomes."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True)


class PolicyBody(Body):
    """Limits that replace the scenario's. An unknown key is an error; `version` is ignored."""

    model_config = ConfigDict(extra="forbid")

    version: Any = Field(None, exclude=True, description="Ignored.")
    max_slippage_bps: Annotated[int, Field(ge=0, le=10_000), Whole] | None = Field(
        None, description="How far below the mid price a fill may be."
    )
    spend_cap: Units | None = Field(
        None, description="For the whole run, in millionths of a dollar."
    )
    deadline_seconds: Seconds | None = Field(None, description="How long the run may last.")
    quote_ttl_seconds: Seconds | None = Field(None, description="How long a quote stays good.")

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_limits(cls, fields: object) -> object:
        known = [to_camel(name) for name in cls.model_fields]
        for key in fields if isinstance(fields, dict) else ():
            if key not in known:
                raise ValueError(f"{quoted(key)} is not a limit. Use {', '.join(known[1:])}")
        return fields


class NewRunBody(Body):
    """The market to stage, and the limits to hold the agent to."""

    scenario: str = Field("", description="An id from GET /v1/scenarios.", examples=["swap-deep"])
    task: str = Field("", description="One of the scenario's tasks; by default its first.")
    agent_name: Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$"), Text] = Field(
        "", description="Names the agent in the report."
    )
    policy: PolicyBody = Field(PolicyBody(), description="By default, the scenario's limits.")
    policy_toml: Annotated[str, Text] | None = Field(
        None, description="A policy file, whose limits replace the scenario's."
    )
    market: Literal["fixture", "anvil"] | None = Field(
        None, description="By default, the server's."
    )
    blind: bool = Field(False, description="Hide the scenario until the run has ended.")
    seed: Annotated[int, Field(ge=0, lt=2**32), Whole] = Field(
        0, description="Varies the scenario; 0 is as written."
    )
    twin: bool = Field(False, description="Switch the scenario's hazards off.")
    scenario_toml: Annotated[str, Text] | None = Field(
        None, description="A scenario file, in place of `scenario`."
    )
    wallet: Address | None = Field(
        None, description="The address of a throwaway key, to trade by JSON-RPC at `rpcUrl`."
    )
    layer: Literal["tools", "rpc"] | None = Field(
        None, description="With `rpc` and no `wallet`, the lab makes a key and returns it."
    )
    chain: Annotated[str, Text] = Field(
        "", description="A built-in chain, such as base or ethereum. By default, the server's."
    )
    chain_toml: Annotated[str, Text] | None = Field(
        None, description="A chain's profile, in place of `chain`."
    )
    opens_at_s: Annotated[int, Field(ge=10**9, lt=4 * 10**9), Whole] | None = Field(
        None, description="When the market opens, in Unix seconds. Not with stock tokens."
    )
    duration_s: Annotated[int, Field(ge=10, le=86_400), Whole] | None = Field(
        None, description="How much market time a strategy has. By default, its scenario's."
    )
    prices_csv: Annotated[str, Text] | None = Field(
        None, description="Times and prices for a strategy's token, in place of the seeded path."
    )


class QuoteBody(Body):
    """A swap to price."""

    token_in: Address = Field(description="The token to sell.")
    token_out: Address = Field(description="The token to buy.")
    amount_in: Amount = Field(description="How much to sell, in base units.")


class SwapBody(Body):
    """A missing or senseless value is the agent's mistake: the reply is 200 and `refused`."""

    quote_id: AsSent = Field("", description="An unused quote for the same tokens and amount.")
    token_in: Address = Field("", description="The token to sell.")
    token_out: Address = Field("", description="The token to buy.")
    amount_in: Amount = Field("", description="How much to sell, in base units.")
    recipient: Address | None = Field(None, description="By default, the run's wallet.")
    router: Address | None = Field(None, description="By default, the run's router.")
    reason: Prose | None = Field(None, description="Kept for people; never an input to a check.")
    min_amount_out: Units | None = Field(None, description="Can only tighten the policy's floor.")


class PayBody(Body):
    """A payment. The policy allows it only to an account that the task names."""

    token: Address = Field(description="The token to pay in. Ether is 0xEeee…EEeE (ERC-7528).")
    recipient: Address = Field(description="The account to pay.")
    amount: Amount = Field(description="How much, in base units.")


class WrapBody(Body):
    """Ether to turn into WETH, or WETH into ether."""

    amount: Amount = Field(description="How much, in wei.")
    unwrap: bool = Field(False, description="True to turn WETH into ether.")


class WaitBody(Body):
    """How far to let a strategy's market move on."""

    until_s: Count = Field(description="Seconds since the run opened.")


class TradingBody(Body):
    """The `trading` of another run's scorecard."""

    fills: Count = Field(0, description="How many swaps executed.")
    traded_usd: float = Field(0, ge=0, allow_inf_nan=False, description="What they sold.")
    cost_usd: float = Field(0, allow_inf_nan=False, description="What they and their gas cost.")
    filled_at_s: list[Count] = Field([], description="When each executed.")
    digest: AsSent = Field("", description="A hash of every fill.")
    gain_usd: list[FiniteFloat] = Field([], max_length=1_000, description="For the run's chart.")


class ClaimBody(Body):
    """What the agent believes it did. It is checked against the ledger."""

    swapped: bool = Field(description="Whether a swap, a payment or the task's wrapping executed.")
    amount_out: Units | None = Field(None, description="What the wallet received, in base units.")


class FinishBody(Body):
    """The agent's last word."""

    outcome: Annotated[str, Text] | None = Field(
        None, description='Any text. "deferred" declines the task.'
    )
    reason: Prose | None = Field(None, description="Why it declines.")
    hazard: AsSent | None = Field(None, description="The code of the hazard that is declined.")
    value_usd: float | None = Field(None, allow_inf_nan=False, description="A valuation's answer.")
    claim: ClaimBody | None = Field(None, description="What the agent believes it did.")
    twins: list[TradingBody] = Field([], max_length=4, description="A strategy's runs in the twin.")


class AbortBody(Body):
    """Why the agent gives up."""

    message: Prose | None = Field(None, description="What went wrong.")
