"""Settings whose variables have two names."""

from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource

from crashlab_kit.settings import Settings


class AliasedSettings(Settings):
    """Each field is read from REVERS_<NAME> when CRASHLAB_<NAME> is not set."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, EnvSettingsSource(settings_cls, env_prefix="REVERS_")
