"""Users' graphs, kept in process for as long as their revision stands."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cachetools import LRUCache

from memory.backends.sql.graph import Edit, Extent, GraphRecords
from memory.erasure import Erasure
from memory.graph.graph import Graph, Links
from memory.graph.occasions import Occasion
from memory.graph.surroundings import Surroundings
from memory.identity import Owner, Revision
from memory.items import Item
from memory.personal.facts import Fact

# A user's current facts, newest first.
CurrentFacts = Callable[[Owner, Revision], Awaitable[Sequence[Fact]]]

_CACHE_BYTES = 96 << 20
# What Python spends on a graph and its indexes, for each byte that is stored.
_EXPANSION = 8
_OCCASION_BYTES = 3_000
_SPAN = timedelta(hours=6)
# Calls that began a moment apart may arrive in either order.
_SLACK = timedelta(minutes=1)
_FACTS_PER_PAUSE = 50


@dataclass(slots=True)
class _Known:
    """`occasions` is complete from `since` for `_SPAN`. `named` has the nodes that a text names."""

    revision: int
    since: datetime
    extent: Extent
    graph: Graph
    occasions: list[Occasion]
    named: dict[str, tuple[str, ...]] = field(default_factory=dict)
    linked: tuple[tuple[int, int], Surroundings] | None = None

    def size(self) -> int:
        return min(
            self.extent[1] * _EXPANSION + (len(self.occasions) + 1) * _OCCASION_BYTES, _CACHE_BYTES
        )


class Graphs:
    """Links are worked out from the current facts, so a fact that goes takes its links along."""

    def __init__(self, records: GraphRecords, facts: CurrentFacts) -> None:
        self._records = records
        self._facts = facts
        self._known: LRUCache[str, _Known] = LRUCache(_CACHE_BYTES, _Known.size)

    async def around(self, owner: Owner, revision: Revision, now: datetime) -> Surroundings:
        known = self._known.get(owner.key)
        if not known or known.revision < revision.graph or not _covers(known, now):
            known = await self._read(owner, revision, now, known)
        facts = (revision.facts, revision.epoch)
        if not known.linked or known.linked[0] != facts:
            links = await self._links(owner, revision, known) if known.graph.nodes else {}
            known.linked = facts, Surroundings(owner, known.graph, links, known.occasions)
        return known.linked[1]

    def expects_something(self, owner: Owner, now: datetime) -> bool:
        """Whether the graph that was last read for this user has a current occasion."""
        known = self._known.get(owner.key)
        return bool(known and any(o.activates_at <= now < o.ends_at for o in known.occasions))

    async def change(self, owner: Owner, epoch: int, edit: Edit) -> int:
        return await self._records.change(owner, epoch, edit)

    async def forget(self, erasure: Erasure) -> None:
        if erasure.everything:
            await self._records.erase(erasure.owner)
        self._known.pop(erasure.owner.key, None)

    async def _read(
        self, owner: Owner, revision: Revision, now: datetime, before: _Known | None
    ) -> _Known:
        since, kept = now - _SLACK, (before.extent, before.graph) if before else None
        extent, graph, occasions = await self._records.read(owner, kept, since, since + _SPAN)
        named = before.named if before and before.graph is graph else {}
        known = self._known[owner.key] = _Known(
            revision.graph, since, extent, graph, occasions, named
        )
        return known

    async def _links(self, owner: Owner, revision: Revision, known: _Known) -> Links:
        links: dict[str, list[Item]] = {}
        named, scanned = {}, 0
        for fact in await self._facts(owner, revision):
            if (ids := known.named.get(fact.text)) is None:
                ids = tuple(node.id for node in known.graph.names.within(fact.text))
                if (scanned := scanned + 1) % _FACTS_PER_PAUSE == 0:
                    await asyncio.sleep(0)
            named[fact.text] = ids
            for id in ids:
                links.setdefault(id, []).append(fact.item())
        known.named = named
        return links


def _covers(known: _Known, now: datetime) -> bool:
    return known.since <= now < known.since + _SPAN
