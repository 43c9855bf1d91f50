"""Qdrant: embedded, or a server."""

from contextlib import AsyncExitStack

from memory.vectors import VectorStore
from server.settings import Settings
from server.wiring.core import Core

VECTORS_FOLDER = "vectors"


async def open_vectors(core: Core) -> VectorStore:
    return vector_store(core.settings, core.stack)


def vector_store(settings: Settings, stack: AsyncExitStack) -> VectorStore:
    store: VectorStore
    if settings.qdrant_url:
        # Importing the client takes about a second.
        from memory.backends.qdrant.remote import RemoteStore

        key = settings.qdrant_api_key
        store = RemoteStore(settings.qdrant_url, key.get_secret_value() if key else None)
    else:
        from memory.backends.qdrant.edge import EdgeStore

        store = EdgeStore(settings.data_dir / VECTORS_FOLDER)
    stack.push_async_callback(store.close)
    return store
