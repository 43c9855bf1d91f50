"""The `knowledge.sources` settings."""

from pydantic import Field

from memory.config_file import Section
from memory.fetching import Access, Places


class SourceSettings(Section):
    # By tenant: the folders and hosts that a caller with an API key may name.
    allow: dict[str, Places] = Field(default_factory=dict)

    def access(self, tenant: str, keyed: bool) -> Access:
        return Access(keyed, self.allow.get(tenant, Places()), f"knowledge.sources.allow.{tenant}")
