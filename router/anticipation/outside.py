"""The outside sources, as the Router reads them."""

import asyncio
from collections.abc import Sequence

from memory.errors import Unavailable
from memory.graph.graphs import Graphs
from memory.items import Found, Item
from memory.query import Inquiry
from router.views import Source


class OutsideSources:
    def __init__(self, sources: Sequence[Source], graphs: Graphs) -> None:
        self._sources = sources
        self._graphs = graphs

    def sources(self, tenant: str) -> Sequence[Source]:
        return [source for source in self._sources if source.serves(tenant)]

    async def retrieve(self, source: Source, inquiry: Inquiry) -> Found:
        subjects = [inquiry.query.excerpt]
        if source.by == "entity":
            subjects = [node.name for node in await self._graphs.subjects(inquiry)]

        async def ask(subject: str) -> Found:
            try:
                items = await source.retrieve(inquiry.owner, subject, source.deadline_seconds)
            except Unavailable as error:
                return Found(degraded=(str(error),))
            return Found(tuple(items))

        parts = await asyncio.gather(*map(ask, subjects))
        return Found(
            tuple(item for part in parts for item in part.items),
            degraded=tuple(cause for part in parts for cause in part.degraded),
        )

    def used(self, inquiry: Inquiry, items: Sequence[Item]) -> None:
        pass
