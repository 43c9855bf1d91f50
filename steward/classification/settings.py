"""The `steward` settings."""

from typing import Literal

from memory.backends.llm import LlmSettings
from memory.config_file import Section


class StewardSettings(Section):
    backend: Literal["local", "llm", "cascade"] | None = None
    llm: LlmSettings | None = None
