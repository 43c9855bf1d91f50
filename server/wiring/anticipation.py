"""The context graph, prefetch and activation."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from memory.hot import HotStore
from memory.items import Found
from memory.query import Inquiry
from router.anticipation.outside import OutsideSources
from router.views import Graph, Outside, Source
from server.wiring.core import Core


@dataclass(frozen=True)
class Anticipation:
    """`prefetches` counts those `started`, `used` and `refused` since the server started."""

    graph: Graph
    outside: Outside
    prefetched: Callable[[Inquiry], Awaitable[Found]]
    prefetches: Counter[str]


class _EmptyGraph:
    async def context(self, inquiry: Inquiry) -> Found:
        return Found()


async def open_anticipation(
    core: Core, hot: HotStore, recall: Any, sources: Sequence[Source], steward: Any
) -> Anticipation:
    outside = OutsideSources(sources)
    return Anticipation(_EmptyGraph(), outside, outside.prefetched, Counter())
