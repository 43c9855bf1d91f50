"""The `sessions` settings."""

from memory.config_file import Section


class SessionSettings(Section):
    pass
