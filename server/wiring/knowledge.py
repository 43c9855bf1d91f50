"""Reference docs and their operator."""

from typing import Any

from server.wiring.core import Core


async def open_knowledge(core: Core, vectors: Any) -> Any:
    """Returns `memory.references.library.Library`: a `router.views.References` that also has
    `def products(tenant) -> tuple[Product, ...]`, answered from memory."""
