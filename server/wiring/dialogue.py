"""Hot state and dialogue state: in process, or on Redis."""

from typing import Any

from server.wiring.core import Core


async def open_dialogue(core: Core) -> tuple[Any, Any]:
    """Returns the `HotStore` and the `Dialogues`."""
    return None, None
