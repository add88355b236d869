from pathlib import Path
from typing import ClassVar

from pydantic import Field, SecretStr, field_validator

from crashlab_kit.settings import RateSettings, Settings
from crashlab_kit.urls import database_url


class DatabaseSettings(Settings):
    throwaway: ClassVar[bool] = False

    data_dir: Path | None = Field(
        None, description="The folder of the SQLite files. By default, the user's data folder."
    )
    database_url: SecretStr | None = Field(
        None,
        description="The ledger's database, in place of SQLite in --data-dir: "
        "postgresql://user:password@host/database.",
    )
    database_connections: int = Field(
        8, ge=1, le=256, description="The most PostgreSQL connections that a process's calls use."
    )

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, secret: SecretStr | None) -> SecretStr | None:
        return database_url(secret) if secret else None


class RunsSettings(DatabaseSettings, RateSettings):
    market_addr: str | None = Field(None, description="The market service, as host:port.")
    policy_addr: str | None = Field(None, description="The policy service, as host:port.")
    max_open_runs: int = Field(200, ge=1, description="How many runs an account may have open.")
    retention_days: int | None = Field(
        None,
        ge=1,
        le=36_500,
        description="Delete a run, with its events and share links, this many days after it ends. "
        "By default, runs are kept.",
    )


class ThrowawayRunsSettings(RunsSettings):
    """For a new ledger that dies with its process: it has no folder, and is never migrated."""

    throwaway: ClassVar[bool] = True
