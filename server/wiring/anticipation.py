"""The context graph, prefetch and activation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from memory.backends.sql.graph import GraphRecords
from memory.graph.graphs import Graphs
from memory.items import Found
from memory.query import Inquiry
from router.anticipation.outside import OutsideSources
from router.views import Source
from server.wiring.core import Core


@dataclass(frozen=True)
class Anticipation:
    graph: Graphs
    outside: OutsideSources

    async def prefetched(self, inquiry: Inquiry) -> Found:
        return Found()


async def open_anticipation(
    core: Core, hot: Any, recall: Any, sources: Sequence[Source], steward: Any
) -> Anticipation:
    graphs = Graphs(GraphRecords(core.database, core.revisions))
    return Anticipation(graphs, OutsideSources(sources, graphs))
