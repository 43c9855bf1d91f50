"""Users' graphs, kept in process for as long as their revision stands."""

from cachetools import LRUCache

from memory.backends.sql.graph import Extent, GraphRecords
from memory.graph.graph import Graph
from memory.graph.nodes import Node
from memory.items import Found
from memory.query import Inquiry


class Graphs:
    def __init__(self, records: GraphRecords) -> None:
        self._records = records
        self._known: LRUCache[str, tuple[int, tuple[Extent, Graph]]] = LRUCache(1_000)

    async def context(self, inquiry: Inquiry) -> Found:
        if not (subjects := await self.subjects(inquiry)):
            return Found()
        graph = await self._graph(inquiry)
        return Found(tuple(graph.walk(subjects, inquiry.query.terms, inquiry.now)))

    async def subjects(self, inquiry: Inquiry) -> list[Node]:
        if not inquiry.revision.graph:
            return []
        return (await self._graph(inquiry)).names.within(inquiry.query.excerpt)[:6]

    async def _graph(self, inquiry: Inquiry) -> Graph:
        revision, known = self._known.get(inquiry.owner.key, (0, None))
        if known is None or revision < inquiry.revision.graph:
            known = await self._records.read(inquiry.owner, known)
            self._known[inquiry.owner.key] = inquiry.revision.graph, known
        return known[1]
