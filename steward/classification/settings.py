"""The `steward` settings."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from memory.backends.llm import LlmSettings
from memory.config_file import AnyCase, Section

Backend = Literal["local", "llm", "cascade"]


class CacheSettings(Section):
    enabled: bool = True
    similarity: float = Field(0.95, gt=0, le=1)
    ttl_seconds: float = Field(24 * 3600, gt=0, le=366 * 24 * 3600)
    max_entries: int = Field(20_000, gt=0)
    # A lookup that takes longer is a miss, and pauses the cache for a few seconds.
    lookup_seconds: float = Field(0.1, gt=0)


class StewardSettings(Section):
    backend: Annotated[Backend, AnyCase] | None = None
    llm: LlmSettings | None = None
    # The cascade asks the LLM unless the local head is this sure of both mode and intent.
    cascade_confidence: float = Field(0.8, ge=0, le=1)
    cache: CacheSettings = CacheSettings()

    @property
    def chosen_backend(self) -> Backend:
        return self.backend or ("cascade" if self.llm else "local")

    @model_validator(mode="after")
    def _llm_has_an_endpoint(self) -> Self:
        if self.chosen_backend != "local" and not self.llm:
            raise ValueError(
                f"backend {self.backend} needs an endpoint: set steward.llm.base_url and "
                "steward.llm.model, or choose backend local"
            )
        return self
