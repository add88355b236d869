from pathlib import Path

from pydantic import DirectoryPath, Field, FilePath, SecretStr, field_validator

from crashlab_kit.settings import Settings, listed
from crashlab_kit.urls import database_url


class StoreSettings(Settings):
    data_dir: Path | None = Field(
        None, description="The folder of the SQLite files. By default, the user's data folder."
    )
    policy_database_url: SecretStr | None = Field(
        None,
        description="Where Authorize keeps its decisions, in place of SQLite in --data-dir. "
        "Replicas need one that they share: postgresql://user:password@host/database.",
    )

    @field_validator("policy_database_url")
    @classmethod
    def _known_database(cls, secret: SecretStr | None) -> SecretStr | None:
        return database_url(secret) if secret else None


class PolicySettings(StoreSettings):
    policy_dir: DirectoryPath | None = Field(
        None, description="A folder of named policies, one TOML file for each version."
    )
    policy_callers_file: FilePath | None = Field(
        None, description="A TOML file of the teams that may call the policy service."
    )
    policy_nodes: SecretStr | None = Field(
        None,
        description="The nodes on which Authorize simulates, comma-separated: base=https://host. "
        "A chain is a built-in one's name, or a profile's file.",
    )
    policy_max_node_lag_seconds: int = Field(
        120, ge=0, description="How old a node's latest block may be. 0 allows any, for tests."
    )

    @property
    def node_urls(self) -> list[tuple[str, str]]:
        """Each chain as it was named, with its URL."""
        return _pairs(self.policy_nodes) if self.policy_nodes else []

    @field_validator("policy_nodes")
    @classmethod
    def _chains_with_urls(cls, secret: SecretStr | None) -> SecretStr | None:
        for chain, url in _pairs(secret) if secret else ():
            if "://" in chain or not url.startswith(("http://", "https://")):
                raise ValueError("Give each node as CHAIN=URL, such as base=https://host/key.")
        return secret


def _pairs(nodes: SecretStr) -> list[tuple[str, str]]:
    parts = (each.partition("=") for each in listed(nodes.get_secret_value()))
    return [(chain, url) for chain, _, url in parts]
