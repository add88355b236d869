from pathlib import Path

from pydantic import Field, SecretStr

from crashlab_kit.settings import Settings


class DatabaseSettings(Settings):
    data_dir: Path | None = Field(
        None, description="The folder of the SQLite ledger. By default, the user's data folder."
    )
    database_url: SecretStr | None = Field(
        None, description="The ledger's database, in place of SQLite in --data-dir."
    )


class RunsSettings(DatabaseSettings):
    market_addr: str | None = Field(None, description="The market service, as host:port.")
    policy_addr: str | None = Field(None, description="The policy service, as host:port.")
