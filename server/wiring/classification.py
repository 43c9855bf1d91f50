"""The classifier and its semantic cache."""

from typing import Any

from server.wiring.core import Core


async def open_classifier(core: Core, vectors: Any) -> Any:
    """Returns the `Classifier`."""
