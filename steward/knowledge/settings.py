"""The `knowledge` settings."""

from pydantic import Field

from memory.config_file import Section
from memory.identity import DEFAULT_TENANT
from steward.knowledge.documents.settings import SourceSettings


class Watch(Section):
    """A manifest that the server syncs by itself: a file, a folder or a Git URL."""

    manifest: str = Field(min_length=1)
    ref: str = ""
    tenant: str = DEFAULT_TENANT
    seconds: float = Field(60.0, ge=0.1)


class Thresholds(Section):
    # The fewest chunks that a new edition may have, as a share of the live one's.
    min_chunk_ratio: float = Field(0.5, ge=0)
    max_duplicate_share: float = Field(0.5, ge=0, le=1)
    # The mean cosine between chunks, above which the vectors tell nothing apart.
    max_mean_similarity: float = Field(0.98, ge=0, le=1)
    # The cosine between the mean vectors of the new and the live edition.
    min_live_similarity: float = Field(0.3, ge=-1, le=1)


class KnowledgeSettings(Section):
    sources: SourceSettings = SourceSettings()
    watch: tuple[Watch, ...] = ()
    checks: Thresholds = Thresholds()
