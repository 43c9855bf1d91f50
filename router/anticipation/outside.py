"""The outside sources, as the Router reads them."""

from collections.abc import Sequence

from memory.errors import Unavailable
from memory.items import Found, Item
from memory.query import Inquiry
from router.views import Source


class OutsideSources:
    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources

    def sources(self, tenant: str) -> Sequence[Source]:
        return [source for source in self._sources if source.serves(tenant)]

    async def retrieve(self, source: Source, inquiry: Inquiry) -> Found:
        if source.by == "entity":
            return Found()
        try:
            items = await source.retrieve(
                inquiry.owner, inquiry.query.excerpt, source.deadline_seconds
            )
        except Unavailable as error:
            return Found(degraded=(str(error),))
        return Found(tuple(items))

    async def prefetched(self, inquiry: Inquiry) -> Found:
        return Found()

    def used(self, inquiry: Inquiry, items: Sequence[Item]) -> None:
        pass
