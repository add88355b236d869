from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from platformdirs import user_cache_path
from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator, model_validator

from crashlab_kit.errors import StartupError
from crashlab_kit.settings import Settings

if TYPE_CHECKING:
    from crashlab_evm.profiles import Profile


class ToolchainSettings(Settings):
    anvil: str | None = Field(
        None, description="An anvil binary to run in place of the pinned one."
    )
    cache_dir: Path | None = Field(
        None, description="Where anvil, Uniswap's bytecode and a fork's reads are kept."
    )

    @property
    def cache(self) -> Path:
        return (self.cache_dir or user_cache_path("crashlab")).expanduser().resolve()


class ChainSettings(ToolchainSettings):
    chain: str = Field(
        "lab",
        description="The chain of a run that names none: a built-in one, such as base or ethereum, "
        "or a profile's .toml file.",
    )

    @cached_property
    def chosen_chain(self) -> tuple["Profile", str | None]:
        """The profile and, if it is a user's file, that file's text."""
        from crashlab_evm.profiles import chosen_profile  # It would slow every command's start.
        from crashlab_kit.documents import DocumentError

        try:
            return chosen_profile(self.chain)
        except DocumentError as error:
            raise StartupError(f"--chain (or CRASHLAB_CHAIN): {error}") from error

    @property
    def profile(self) -> "Profile":
        return self.chosen_chain[0]


class MarketSettings(ChainSettings):
    market: Literal["fixture", "anvil"] = Field(
        "fixture", description="The market of a run that names none. With --fork-url, anvil."
    )
    fork_url: SecretStr | None = Field(
        None, description="A JSON-RPC endpoint of that chain, to fork. It is only read."
    )
    fork_block: int | None = Field(
        None, ge=0, lt=2**63, description="The block to fork. By default, the head at start-up."
    )

    @model_validator(mode="before")
    @classmethod
    def _forks_run_on_anvil(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"market": "anvil"} | given if given.get("fork_url") else given

    @field_validator("fork_url")
    @classmethod
    def _is_http(cls, url: SecretStr | None) -> SecretStr | None:
        try:
            return url and SecretStr(str(HttpUrl(url.get_secret_value().strip())))
        except ValidationError:
            raise ValueError("must be an http:// or https:// URL") from None

    @model_validator(mode="after")
    def _block_needs_url(self) -> Self:
        if self.fork_block is not None and not self.fork_url:
            raise ValueError("--fork-block needs --fork-url (or CRASHLAB_FORK_URL).")
        return self
