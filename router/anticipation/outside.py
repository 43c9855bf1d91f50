"""The outside sources as the Router reads them: what is held, else in flight, else a call."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from memory.background import Background
from memory.errors import Unavailable
from memory.graph.nodes import Node
from memory.items import Found, Item, Kind
from memory.query import Inquiry
from router.anticipation.focus import Focus, subjects_of
from router.anticipation.lookups import AGEING_SECONDS, Asked, Flight, Held, Lookup, Lookups, call
from router.views import Source

# The share of a source's deadline for which a slow hot store may keep it waiting.
_HOT_STORE_SHARE = 0.5


class OutsideSources:
    """`on_use` is told which items reached each envelope."""

    def __init__(
        self,
        sources: Sequence[Source],
        focus: Focus,
        lookups: Lookups,
        background: Background,
        counts: Counter[str],
        on_use: Callable[[Inquiry, Sequence[Item]], None],
    ) -> None:
        self._sources = sources
        self._focus = focus
        self._lookups = lookups
        self._background = background
        self._counts = counts
        self._on_use = on_use

    def sources(self, tenant: str) -> Sequence[Source]:
        return [source for source in self._sources if source.serves(tenant)]

    async def plan(self, source: Source, inquiry: Inquiry) -> list[tuple[Lookup, Node | None]]:
        """What this turn asks of the source, and of which node if it is asked by entity."""
        if source.by == "query":
            return [(self._lookups.by_query(source, inquiry), None)]
        if not (around := await self._focus.around(inquiry)):
            return []
        return [
            (self._lookups.by_entity(source, node, around, inquiry.revision.epoch), node)
            for node in subjects_of(inquiry, around)
        ]

    async def retrieve(self, source: Source, inquiry: Inquiry) -> Found:
        return await self._answer(source, inquiry, cold=True)

    async def prefetched(self, inquiry: Inquiry) -> Found:
        """For a search, which takes what a prefetch has brought and calls no source itself."""
        sources = self._prefetchable(inquiry)
        parts = await asyncio.gather(*(self._answer(s, inquiry, cold=False) for s in sources))
        found = _joined(
            [
                replace(part, reuse=part.reuse and f"source {source.name}: {part.reuse}")
                for source, part in zip(sources, parts, strict=True)
            ]
        )
        self._counts["used"] += bool(found.items)
        return found

    def used(self, inquiry: Inquiry, items: Sequence[Item]) -> None:
        self._on_use(inquiry, items)
        outside = {item.id for item in items if item.kind is Kind.OUTSIDE}
        if outside and (sources := self._prefetchable(inquiry)):
            self._background.spawn("counting prefetches", self._count(inquiry, sources, outside))

    async def _count(self, inquiry: Inquiry, sources: Sequence[Source], ids: set[str]) -> None:
        lookups = [self._lookups.by_query(source, inquiry) for source in sources]
        results = zip(lookups, await self._lookups.held(inquiry.owner, lookups), strict=True)
        self._counts["used"] += any(
            item.id in ids
            for lookup, held in results
            if held and held.age(inquiry.now) < lookup.lifetime
            for item in held.found.items
        )

    def _prefetchable(self, inquiry: Inquiry) -> list[Source]:
        return [s for s in self.sources(inquiry.owner.tenant) if s.early and s.by == "query"]

    async def _answer(self, source: Source, inquiry: Inquiry, *, cold: bool) -> Found:
        owner, clock = inquiry.owner, asyncio.get_running_loop().time
        deadline = clock() + source.deadline_seconds
        planned = await self.plan(source, inquiry)
        lookups = [lookup for lookup, _ in planned]
        # Flights first: one that lands during the read of the hot store is then not missed.
        flights = [self._lookups.in_flight(owner, lookup) for lookup in lookups]
        results = await self._held(source, inquiry, lookups)
        parts = [
            _reused(lookup, held, inquiry) for lookup, held in zip(lookups, results, strict=True)
        ]

        async def fill(place: int) -> None:
            lookup, seconds = lookups[place], max(deadline - clock(), 0.001)
            if flight := flights[place]:
                parts[place] = await _join(lookup, flight, seconds)
            elif cold:
                parts[place] = await call(source, owner, lookup.subject, seconds)

        if missing := [place for place, part in enumerate(parts) if part is None]:
            await asyncio.gather(*map(fill, missing))
        pairs = zip(parts, planned, strict=True)
        return _joined([_about(node, part) for part, (_, node) in pairs if part])

    async def _held(
        self, source: Source, inquiry: Inquiry, lookups: Sequence[Lookup]
    ) -> Sequence[Held | None]:
        """With the hot store down the source can still be asked, so nothing is lost."""
        if source.early and lookups:
            try:
                async with asyncio.timeout(source.deadline_seconds * _HOT_STORE_SHARE):
                    return await self._lookups.held(inquiry.owner, lookups)
            except Unavailable, TimeoutError:
                pass
        return [None] * len(lookups)


def _reused(lookup: Lookup, held: Held | None, inquiry: Inquiry) -> Found | None:
    if not held or (age := held.age(inquiry.now)) >= lookup.lifetime:
        return None
    if lookup.source.by == "query":
        how = f"prefetched {age:.0f} s ago{_likeness(held.asked, lookup)}"
    else:
        freshness = "fresh" if age < AGEING_SECONDS else "ageing"
        how = f"in the working set, loaded {age:.0f} s ago ({freshness})"
    return Found(held.found.items, held.found.dropped, how)


async def _join(lookup: Lookup, flight: Flight, seconds: float) -> Found:
    """Giving up, or losing at the barrier, leaves the look-up running for the next turn."""
    await asyncio.wait([flight.task], timeout=seconds)
    name = lookup.source.name
    if not flight.task.done() or flight.task.cancelled():
        return Found(degraded=(f"The source {name} has not answered its look-up ahead.",))
    if (found := flight.task.result()).degraded:
        return found
    how = f"joined a look-up in flight{_likeness(flight.asked, lookup)}"
    return replace(found, reuse=how)


def _likeness(earlier: Asked, lookup: Lookup) -> str:
    return "" if earlier.wording == lookup.asked.wording else ", for a similar query"


def _about(node: Node | None, found: Found) -> Found:
    """Items of a look-up by entity carry the node's id, by which their use is counted."""
    if node is None:
        return found
    items = (Item(i.kind, f"{node.id}:{i.id}", i.text, i.source, i.relevance) for i in found.items)
    return Found(tuple(items), found.dropped, found.reuse, found.degraded)


def _joined(parts: Sequence[Found]) -> Found:
    """Each part's best item comes before any part's second."""
    if len(parts) == 1:
        return parts[0]
    ranked = [(rank, item) for part in parts for rank, item in enumerate(part.items)]
    return Found(
        tuple(item for _, item in sorted(ranked, key=lambda pair: pair[0])),
        tuple(drop for part in parts for drop in part.dropped),
        "; ".join(dict.fromkeys(part.reuse for part in parts if part.reuse)),
        tuple(dict.fromkeys(cause for part in parts for cause in part.degraded)),
    )
