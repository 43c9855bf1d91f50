"""The context graph, prefetch and activation."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from router.views import Source
from server.wiring.core import Core


async def open_anticipation(
    core: Core, hot: Any, recall: Any, sources: Sequence[Source], steward: Any
) -> Any:
    """Returns an object with `graph` (`router.views.Graph`), `outside` (`router.views.Outside`)
    and `prefetched` (`async (Inquiry) -> Found`, for `Memory.Search`)."""
    return SimpleNamespace(graph=None, outside=None, prefetched=None)
