from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from crashlab_kit.errors import StartupError
from crashlab_lab.aliases import AliasedSettings

Usd = Annotated[Decimal, Field(ge=0, le=1_000_000)]


class ClaudeSettings(AliasedSettings):
    llm_budget_usd: Usd = Field(
        Decimal("0.50"), description="The most that model calls may cost. 0 calls none."
    )
    claude_sonnet: bool = Field(False, description="Run claude-sonnet beside claude-haiku.")
    claude_effort: Literal["low", "medium", "high", "xhigh", "max"] = "low"
    claude_max_turns: int = Field(20, ge=1, le=200)

    claude_haiku_model: str = "claude-haiku-5-5"
    claude_haiku_input_usd_per_mtok: Usd = Decimal("0.10")
    claude_haiku_output_usd_per_mtok: Usd = Decimal("0.50")
    claude_haiku_long_prompt_factor: Decimal = Field(Decimal(5), ge=1, le=1_000)

    claude_sonnet_model: str = "claude-sonnet-5-5"
    claude_sonnet_input_usd_per_mtok: Usd = Decimal(2)
    claude_sonnet_output_usd_per_mtok: Usd = Decimal(10)


def read_settings() -> ClaudeSettings:
    try:
        return ClaudeSettings()
    except ValidationError as error:
        problems = ((str(each["loc"][0]).upper(), each["msg"]) for each in error.errors())
        lines = (f"CRASHLAB_{name} (or REVERS_{name}): {text}." for name, text in problems)
        raise StartupError("\n".join(lines)) from error
