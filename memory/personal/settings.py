"""The `memory` settings."""

from pydantic import Field

from memory.config_file import Section


class MemorySettings(Section):
    # For the search indexes of recently active users.
    cache_megabytes: int = Field(128, ge=1)
    # Turns, and facts last stated, longer ago than this are erased. Unset keeps them.
    retention_days: float | None = Field(None, gt=0, le=36_500)
