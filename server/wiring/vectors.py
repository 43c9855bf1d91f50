"""Qdrant: embedded, or a server."""

from typing import Any

from server.wiring.core import Core


async def open_vectors(core: Core) -> Any:
    """Returns the `memory.vectors.VectorStore`."""
