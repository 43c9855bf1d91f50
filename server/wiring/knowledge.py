"""Reference docs and their operator."""

from memory.backends.sql.references import ReferenceRows
from memory.references.catalog import Catalog
from memory.references.library import Library
from memory.vectors import VectorStore
from server.wiring.core import Core

# How long another replica's switch or rollback can go unseen.
_FOLLOW_SECONDS = 0.25


async def open_knowledge(core: Core, vectors: VectorStore) -> Library:
    catalog = Catalog(ReferenceRows(core.database))
    await catalog.refresh()
    if core.database.shared:
        core.background.every("following the catalog", _FOLLOW_SECONDS, catalog.refresh)
    return Library(catalog, vectors, core.encoders.encoder.identity)
