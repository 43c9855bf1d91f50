"""The `sessions` settings."""

from pydantic import Field

from memory.config_file import Section


class SessionSettings(Section):
    recent_turns: int = Field(10, ge=0, le=50)
    turn_characters: int = Field(2_000, ge=100, le=8_000)
    cache_megabytes: int = Field(32, ge=16)
    hot_megabytes: int = Field(32, ge=1)
    snapshot_seconds: float = Field(0.25, gt=0, le=60)
    # Far above any store's deadline, so that an erased conversation's empty hash outlasts a
    # resume that was already under way.
    idle_seconds: int = Field(3_600, ge=60)
    redis_timeout_seconds: float = Field(1.0, gt=0, le=10)
