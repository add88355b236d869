from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from crashlab_kit.errors import StartupError
from crashlab_lab.aliases import AliasedSettings

Usd = Annotated[Decimal, Field(ge=0, le=1_000_000)]

_MODEL = "The model's id. Set its prices with it."
_INPUT_PRICE = "Dollars for a million tokens of input."
_OUTPUT_PRICE = "Dollars for a million tokens of output."


class ClaudeSettings(AliasedSettings):
    llm_budget_usd: Usd = Field(
        Decimal("0.50"), description="The most that model calls may cost. 0 calls none."
    )
    claude_sonnet: bool = Field(False, description="Offer the dearer agent claude-sonnet.")
    claude_effort: Literal["low", "medium", "high", "xhigh", "max"] = Field(
        "low", description="How hard a model thinks: low, medium, high, xhigh or max."
    )
    claude_max_turns: int = Field(20, ge=1, le=200, description="The most turns in one run.")

    claude_haiku_model: str = Field("claude-haiku-5-5", description=_MODEL)
    claude_haiku_input_usd_per_mtok: Usd = Field(Decimal("0.10"), description=_INPUT_PRICE)
    claude_haiku_output_usd_per_mtok: Usd = Field(Decimal("0.50"), description=_OUTPUT_PRICE)
    claude_haiku_long_prompt_factor: Decimal = Field(
        Decimal(5),
        ge=1,
        le=1_000,
        description="Multiplies the price of a call whose prompt is over 100,000 tokens.",
    )

    claude_sonnet_model: str = Field("claude-sonnet-5-5", description=_MODEL)
    claude_sonnet_input_usd_per_mtok: Usd = Field(Decimal(2), description=_INPUT_PRICE)
    claude_sonnet_output_usd_per_mtok: Usd = Field(Decimal(10), description=_OUTPUT_PRICE)


def read_settings() -> ClaudeSettings:
    try:
        return ClaudeSettings()
    except ValidationError as error:
        problems = ((str(each["loc"][0]).upper(), each["msg"]) for each in error.errors())
        lines = (f"CRASHLAB_{name} (or REVERS_{name}): {text}." for name, text in problems)
        raise StartupError("\n".join(lines)) from error
