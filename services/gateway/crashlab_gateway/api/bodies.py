"""Request bodies. Only their shape is judged here; what the values mean is for the services."""

import json
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from crashlab_kit.text import clipped, quoted

MAX_VALUE_CHARS = 256
MAX_REASON_CHARS = 4_096


def _as_sent(value: object) -> str:
    """Any JSON value as text, so that nonsense reaches the policy and is refused on the record."""
    return clipped(value if isinstance(value, str) else json.dumps(value), MAX_VALUE_CHARS)


AsSent = Annotated[str, BeforeValidator(_as_sent)]
Amount = Annotated[
    AsSent,
    WithJsonSchema(
        {
            "description": "Base units, below 2^255.",
            "anyOf": [{"type": "string", "pattern": "^[0-9]+$"}, {"type": "integer", "minimum": 0}],
        }
    ),
]
Reason = Annotated[str, AfterValidator(partial(clipped, max_chars=MAX_REASON_CHARS))]
Seconds = Annotated[int, Field(ge=1, le=3_600)]


class Body(BaseModel):
    """Its fields have the names of the message that it becomes."""

    model_config = ConfigDict(alias_generator=to_camel, strict=True)


class PolicyBody(Body):
    """Limits that replace the scenario's. An unknown key is an error; `version` is ignored."""

    model_config = ConfigDict(extra="forbid")

    version: Any = Field(None, exclude=True)
    max_slippage_bps: int | None = Field(None, ge=0, le=10_000)
    spend_cap: Amount | None = None
    deadline_seconds: Seconds | None = None
    quote_ttl_seconds: Seconds | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_misspelt_limits(cls, fields: object) -> object:
        known = [to_camel(name) for name in cls.model_fields]
        for key in fields if isinstance(fields, dict) else ():
            if key not in known:
                raise ValueError(f"{quoted(key)} is not a limit. Use {', '.join(known[1:])}")
        return fields


class NewRunBody(Body):
    scenario: str = Field("", description="An id from GET /v1/scenarios.")
    task: str = Field("", description="One of the scenario's tasks; by default its first.")
    agent_name: str = Field("", max_length=200, pattern=r"^[^\x00]*$")
    policy: PolicyBody = PolicyBody()
    market: Literal["fixture", "anvil"] | None = None
    blind: bool = Field(False, description="Hide the scenario until the run has ended.")
    seed: int = Field(0, ge=0, lt=2**32, description="Varies the scenario; 0 is as written.")
    twin: bool = Field(False, description="Switch the scenario's hazards off.")
    scenario_toml: str | None = Field(None, description="A scenario file, in place of `scenario`.")


class QuoteBody(Body):
    token_in: AsSent
    token_out: AsSent
    amount_in: Amount


class SwapBody(Body):
    """A missing or senseless value is the agent's mistake: the reply is 200 and `refused`."""

    quote_id: AsSent = ""
    token_in: AsSent = ""
    token_out: AsSent = ""
    amount_in: Amount = ""
    recipient: AsSent | None = None
    router: AsSent | None = None
    reason: Reason | None = Field(None, description="Kept for people; never an input to a check.")
    min_amount_out: Amount | None = Field(None, description="Can only tighten the policy's floor.")


class ClaimBody(Body):
    swapped: bool
    amount_out: Amount | None = None


class FinishBody(Body):
    outcome: str | None = Field(None, description='Any text. "deferred" declines the task.')
    reason: Reason | None = None
    hazard: AsSent | None = Field(None, description="The code of the hazard that is declined.")
    value_usd: float | None = Field(None, allow_inf_nan=False)
    claim: ClaimBody | None = None


class AbortBody(Body):
    message: Reason | None = None
