from pydantic import DirectoryPath, Field, FilePath

from crashlab_kit.settings import Settings


class PolicySettings(Settings):
    policy_dir: DirectoryPath | None = Field(
        None, description="A folder of named policies, one TOML file for each version."
    )
    policy_callers_file: FilePath | None = Field(
        None, description="A TOML file of the teams that may call the policy service."
    )
