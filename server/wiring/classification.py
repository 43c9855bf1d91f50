"""The classifier and its semantic cache."""

from memory.identity import digest
from memory.vectors import VectorStore
from server.wiring.core import Core
from steward.classification.cache import SemanticCache, drop_cache
from steward.classification.cached_reader import CachedReader
from steward.classification.classifier import Classifier
from steward.classification.llm_reader import LlmReader
from steward.training import open_local_model

_MAINTENANCE_SECONDS = 5


async def open_classifier(core: Core, vectors: VectorStore) -> Classifier:
    settings = core.settings.steward
    local = open_local_model(core.encoders.encoder, core.settings.data_dir)
    llm = LlmReader(core.llm) if core.llm and settings.chosen_backend != "local" else None
    if llm and settings.cache.enabled:
        return Classifier(settings, local, llm, _behind_cache(core, vectors, llm))
    core.background.spawn("Dropping the unused semantic cache", drop_cache(vectors))
    return Classifier(settings, local, llm)


def _behind_cache(core: Core, vectors: VectorStore, llm: LlmReader) -> CachedReader:
    encoder = core.encoders.encoder
    cache = SemanticCache(
        core.settings.steward.cache,
        vectors,
        encoder.dimensions,
        digest(llm.version, encoder.identity),
        core.revisions.current,
        core.clock,
    )
    core.holders.append(cache)
    core.background.every("Maintaining the semantic cache", _MAINTENANCE_SECONDS, cache.maintain)
    return CachedReader(llm, cache, core.background)
