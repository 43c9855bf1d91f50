"""The `prefetch` and `activation` settings."""

from memory.config_file import Section


class PrefetchSettings(Section):
    pass


class ActivationSettings(Section):
    pass
