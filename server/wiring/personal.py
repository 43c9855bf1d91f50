"""Long-term memory: recording, admission, recall and forgetting."""

from typing import Any

from server.wiring.core import Core


async def open_personal(core: Core, dialogues: Any) -> Any:
    """Returns a `router.views.Recall`."""


def serve_search(core: Core, recall: Any, prefetched: Any) -> None:
    """Adds `Memory.Search`. `await prefetched(inquiry)` is a `Found` of outside items."""
