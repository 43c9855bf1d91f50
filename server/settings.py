"""Settings, from one YAML file and the environment. The environment wins."""

from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from memory.config_file import describe, parse_yaml, read_bytes
from memory.dialogue.settings import SessionSettings
from memory.encoding import EncoderSettings
from memory.errors import InvalidFile
from memory.personal.settings import MemorySettings
from memory_steward.client import DEFAULT_ADDRESS
from router.anticipation.settings import ActivationSettings, PrefetchSettings
from router.settings import RouterSettings, SourceSettings
from server.address import Address
from server.security.settings import SecuritySettings
from server.telemetry.settings import TelemetrySettings
from steward.classification.settings import StewardSettings
from steward.knowledge.settings import KnowledgeSettings


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MEMORY_STEWARD_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        validate_assignment=True,
    )

    listen: Address = DEFAULT_ADDRESS
    data_dir: Path = user_data_path("memory-steward", appauthor=False)
    policy_file: Path | None = None
    # How long calls in flight, and then queued work, each get to finish.
    shutdown_seconds: float = Field(10.0, ge=0)

    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    qdrant_url: str | None = None
    qdrant_api_key: SecretStr | None = None

    encoder: EncoderSettings = EncoderSettings()
    steward: StewardSettings = StewardSettings()
    router: RouterSettings = RouterSettings()
    sources: tuple[SourceSettings, ...] = ()
    knowledge: KnowledgeSettings = KnowledgeSettings()
    memory: MemorySettings = MemorySettings()
    sessions: SessionSettings = SessionSettings()
    prefetch: PrefetchSettings = PrefetchSettings()
    activation: ActivationSettings = ActivationSettings()
    security: SecuritySettings = SecuritySettings()
    telemetry: TelemetrySettings = TelemetrySettings()

    @field_validator("data_dir", "policy_file")
    @classmethod
    def _home_expanded(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("sources")
    @classmethod
    def _distinct_names(cls, sources: tuple[SourceSettings, ...]) -> tuple[SourceSettings, ...]:
        if len({source.name for source in sources}) < len(sources):
            raise ValueError("each source needs a name of its own")
        return sources

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """`flags` are the command line's, which win over both. Those that are None were not given."""
    values = (parse_yaml(read_bytes(file), str(file)) if file else None) or {}
    if not isinstance(values, dict):
        raise InvalidFile(f"{file} must hold `name: value` lines.")
    # A heading with nothing under it means the defaults.
    values = {str(name): value for name, value in values.items() if value is not None}
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        # Assignment is checked too, and puts the flags above the environment.
        settings = Settings(**values)
        for name, value in given.items():
            setattr(settings, name, value)
    except ValidationError as error:
        raise InvalidFile(
            f"Bad setting{f' ({file})' if file else ''}: {describe(error)}"
        ) from error
    except SettingsError as error:
        raise InvalidFile(f"Bad setting in the environment: {error}") from error
    return settings
