"""The `memory` settings."""

from memory.config_file import Section


class MemorySettings(Section):
    pass
