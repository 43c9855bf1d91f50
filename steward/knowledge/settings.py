"""The `knowledge` settings."""

from memory.config_file import Section


class KnowledgeSettings(Section):
    pass
