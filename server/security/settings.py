"""The `security` settings."""

from memory.config_file import Section


class SecuritySettings(Section):
    pass
